#include <app/params.hpp>
#include <kiln/device.hpp>

#ifndef FROM_CMAKE
#define FROM_CMAKE 0
#endif

struct Pair {
  int first, second;
};

__constant__ int offset;

__global__ void work(int* out) {
  kiln::wait_for_previous_kernel();
  if (threadIdx.x == 0) *out = offset + 1000 * blockDim.x + 10 * app::params::choice + FROM_CMAKE;
  kiln::let_next_kernel_start();
}

template <class T, int N> __global__ void put(T* out) { *out = N; }
