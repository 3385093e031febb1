#include <sample/params.hpp>

#include <cstdio>

struct Shape { int width; float gain; };

__global__ void shift(const float* in, float* out, int n, Shape shape) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float most = 0;
  for (int round = 1; round <= 8 * sample::params::rounds; ++round) most = fmaxf(most, in[(i + round) % shape.width]);
  if (i < n) out[i] = most * shape.gain;
}

int main() {
  constexpr int n = 1 << 22;
  static float values[n];
  for (int i = 0; i < n; ++i) values[i] = i % 1013 / 7.0f;
  float *in, *out;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  for (int step = 0; step < 20; ++step) shift<<<n / 128, 128>>>(in, out, n, {100003, 0.5f});
  if (cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("%d rounds give %g\n", sample::value("rounds"), values[0]);
}
