#include "api.cuh"

__global__ void __launch_bounds__(BOUND) KERNEL(int* out) {
  if (out != nullptr) *out = 1;
}

#ifdef SHARED
template <class T> __global__ void each(T*) {}
template __global__ void each(int*);
#endif

extern "C" void launch(int threads) { KERNEL<<<1, threads>>>(nullptr); }
