// The device launches a kernel of another source, in a larger block than the site allows the host.
#include <cstdio>

extern __device__ int sum;
__global__ void child(int step);

#ifdef CHILD
__device__ int sum;
__global__ void child(int step) { atomicAdd(&sum, step); }
#else
__global__ void parent() { child<<<1, 256>>>(2); }

int main() {
  parent<<<1, 1>>>();
  child<<<1, 32>>>(1);
  int result = 0;
  cudaMemcpyFromSymbol(&result, sum, sizeof result);
  std::printf("%d\n", result);
}
#endif
