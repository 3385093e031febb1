#ifndef CELLS_PER_THREAD
#define CELLS_PER_THREAD 4
#endif
#ifndef RATE
#define RATE 0.25F
#endif

// One explicit step of the heat equation on a ring.
__global__ void diffuse(const float* now, float* next, int n) {
#pragma unroll
  for (int k = 0; k < CELLS_PER_THREAD; ++k) {
    const int i = (blockIdx.x * CELLS_PER_THREAD + k) * blockDim.x + threadIdx.x;
    if (i < n) next[i] = now[i] + RATE * (now[(i + n - 1) % n] - 2 * now[i] + now[(i + 1) % n]);
  }
}
