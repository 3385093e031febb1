// Kernels of every kind of name, and of a few kinds of code.
#include "api.cuh"

__device__ int only_the_host_reads = 1;
__global__ void __launch_bounds__(256, 2) mix(float* values, int count) { values[threadIdx.x] *= count; }
__global__ void mix(int* values) { values[threadIdx.x] = 1; }
extern "C" __global__ void plain(float* values) { values[threadIdx.x] *= 0.1; }
static __global__ void local(int* values) { *values = 1; }

namespace {
__global__ void hidden(int* values) { *values = 2; }
struct Doubler {
  int* values;
  __device__ void operator()(int i) const { values[i] *= 2; }
};
} // namespace

namespace tracker {
template <class Work> __global__ void each(Work work) { work(threadIdx.x); }
} // namespace tracker

void launch_all(int* values) {
  mix<<<1, 1>>>(nullptr, 0);
  mix<<<1, 1>>>(values);
  plain<<<1, 1>>>(nullptr);
  local<<<1, 1>>>(values);
  hidden<<<1, 1>>>(values);
  tracker::each<<<1, 1>>>(Doubler{values});
  tracker::each<<<1, 1>>>([=] __device__(int i) { values[i] = 3; });
  tracker::each<<<1, 1>>>([=] __device__(int i) { values[i] = 4; });
}
