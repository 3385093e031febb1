// Written for nvcc, with no thought of AMD.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

namespace cg = cooperative_groups;

__constant__ float weights[4];

constexpr int twice(int x) { return 2 * x; }

__device__ __forceinline__ float warp_sum(float x) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2) x += __shfl_down_sync(0xffffffff, x, offset);
  return x;
}

__global__ void __launch_bounds__(256) ordinary(const half* __restrict__ in, float4* out, uint64_t* counts, int n) {
  __shared__ float tile[256];
  extern __shared__ half2 pairs[];
  const cg::thread_block block = cg::this_thread_block();
  const auto eighth = cg::tiled_partition<8>(block);
  const int i = blockIdx.x * blockDim.x + block.thread_rank();
  assert(in != NULL);

  tile[threadIdx.x] = i < n ? __half2float(__ldg(in + i)) * weights[i % 4] : 0;
  pairs[threadIdx.x] = __floats2half2_rn(tile[threadIdx.x], 1);
  block.sync();
  const float x = eighth.shfl(tile[255 - threadIdx.x], 0) + __low2float(pairs[0]);
  __syncwarp();

  const auto voters = __ballot_sync(__activemask(), x > 0);
  int same = 0;
  const auto peers = __match_any_sync(voters, i / 4) | __match_all_sync(~0U, x, &same);
  if (__any_sync(~0U, same) && !__all_sync(~0U, n))
    atomicAdd(counts, __popcll(peers) + __reduce_add_sync(voters, twice(i)));
  const half h = __shfl_xor_sync(0xffffffff, in[0], 1, 32);
  out[i] = make_float4(warp_sum(x), __shfl_sync(~0U, sqrtf(x), 0), __shfl_up_sync(~0U, __expf(x), 1),
                       __ldcs(tile) + float(h));
  atomicAdd_block(tile, float(M_PI));
}
