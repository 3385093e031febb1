// Each operation twice: through <kiln/device.hpp>, and as one would write it with NVIDIA's intrinsics.
#include <kiln/device.hpp>

#define STEP(name)                                                                                                     \
  struct name {                                                                                                        \
    static __device__ __forceinline__ float of(float x);                                                               \
  };                                                                                                                   \
  __device__ __forceinline__ float name::of(float x)

namespace header {
STEP(Shuffle) { return x + kiln::shuffle_xor(x, 1); }
STEP(WideShuffle) { return static_cast<float>(kiln::shuffle_down(x * 0.3, 2) + 1); }
STEP(RankByBallot) { return kiln::popcount(kiln::ballot(x < 8) & kiln::lanes_below()); }
STEP(WarpSum) { return kiln::warp_reduce(x); }
STEP(IntegerSum) { return kiln::warp_reduce(static_cast<int>(x)); }
STEP(WarpScan) { return kiln::warp_inclusive_scan(x); }
STEP(BlockSum) { return kiln::block_reduce<256>(x); }
STEP(BlockScan) { return kiln::block_inclusive_scan<256>(x); }
} // namespace header

namespace raw {
constexpr unsigned full = 0xffffffff;

STEP(Shuffle) { return x + __shfl_xor_sync(full, x, 1); }
STEP(WideShuffle) { return static_cast<float>(__shfl_down_sync(full, x * 0.3, 2) + 1); }
STEP(RankByBallot) { return __popc(__ballot_sync(full, x < 8) & ((1U << threadIdx.x % 32) - 1)); }
STEP(WarpSum) {
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(full, x, step);
  return x;
}
STEP(IntegerSum) {
  int sum = static_cast<int>(x);
#if __CUDA_ARCH__ >= 800
  sum = __reduce_add_sync(full, sum);
#else
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(full, sum, step);
#endif
  return sum;
}
STEP(WarpScan) {
  for (int step = 1; step < 32; step *= 2) {
    const float below = __shfl_up_sync(full, x, step);
    if (threadIdx.x % 32 >= step) x = below + x;
  }
  return x;
}
STEP(BlockSum) {
  __shared__ float totals[8];
  x = WarpSum::of(x);
  __syncthreads();
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = x;
  __syncthreads();
  float sum = totals[0];
  for (int warp = 1; warp < 8; ++warp) sum += totals[warp];
  return sum;
}
STEP(BlockScan) {
  __shared__ float totals[8];
  x = WarpScan::of(x);
  __syncthreads();
  if (threadIdx.x % 32 == 31) totals[threadIdx.x / 32] = x;
  __syncthreads();
  float before = totals[0];
  for (int warp = 1; warp < 7; ++warp)
    if (warp < threadIdx.x / 32) before += totals[warp];
  return threadIdx.x < 32 ? x : before + x;
}
} // namespace raw

/// Each step needs the one before, and the values stay small.
template <class Step> __global__ void __launch_bounds__(256) repeat(float* values, int steps) {
  float* const mine = values + blockIdx.x * 256 + threadIdx.x;
  const float start = *mine;
  float x = start;
#pragma unroll 1
  for (int i = 0; i < steps; ++i) x = Step::of(x) * (1.0F / 512) + start;
  *mine = x;
}
