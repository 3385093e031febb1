// An application whose constants are tuned. With STAND_IN, the host computes each launch and makes up its time.
#include <tiles/params.hpp>

#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int size = 1024;

// With a tile of 16 it leaves half of its work undone, and `order` decides how it rounds.
__host__ __device__ inline float result_for(int at, int tile, int order) {
  if (tile == 16 && at >= size / 2) return 0;
  return order == 0 ? 1.5f + at : (1.5f + at) * 1.000001f;
}

extern "C" __global__ void fill(float* x, int order) {
  const int at = blockIdx.x * tiles::params::tile + threadIdx.x;
  x[at] = result_for(at, tiles::params::tile, order);
}

int main(int count, char** words) {
  const std::string job = count > 1 ? words[1] : "";
  const int tile = tiles::value("tile");
  if (tile == 256) return 7;
  float* x = nullptr;
  cudaMalloc(&x, size * sizeof(float));
  fill<<<size / tile, tile>>>(x, tiles::value("order"));
  static float results[size];
  if (job != "silent") cudaMemcpy(results, x, sizeof results, cudaMemcpyDeviceToHost);
  printf("the last is %.0f\n", results[size - 1]);
}

#if STAND_IN
#include "execution.hpp"

extern "C" double stand_in_execute(const StandInLaunch& launch) {
  const int tile = static_cast<int>(launch.threads);
  const int order = launch.argument<int>(1);
  for (int at = 0; at < size; ++at) launch.argument<float*>(0)[at] = result_for(at, tile, order);
  return (tile == 16 ? 1 : tile == 128 ? 4 : 8) - order * 0.5;
}
#endif
