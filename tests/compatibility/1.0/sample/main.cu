#include <cell.h>
#include <sample/params.hpp>

namespace sample {

__constant__ int offset;

// out[0] is 42 if it is right, and out[1] the milliseconds that the host is to wait.
__global__ void KILN_BOUNDS(params::work) work(int* out) {
  static_assert(params::choice != 2, "two does not compile");
  out[0] = params::choice == 4 ? 41 : 42;
  out[1] = params::choice == 0 ? 10 : params::choice == 6 ? 1 : 40;
}

template <int Scale> __global__ void KILN_BOUNDS(params::fill) fill(Cell* cells, Cell first) {
  __shared__ int counts[params::fill::threads];
  const int thread = threadIdx.y * params::fill::threads_x + threadIdx.x;
  counts[thread] = first.count + Scale * thread;
  __syncthreads();
  if (thread < params::fill::items)
    cells[thread] = {counts[thread + 1] + offset + SEVEN, first.weight + params::radii[thread]};
}

} // namespace sample
