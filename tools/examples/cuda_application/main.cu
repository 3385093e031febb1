// A CUDA-runtime application that has handed one of its two kernels to kiln: heat [OVERRIDES.json]
// The marked lines, here and in CMakeLists.txt, are all that it took.

#include <heat/program.hpp> // kiln
#include <kiln/kiln.hpp>    // kiln

#include <cstdio>
#include <stdexcept>
#include <utility>
#include <vector>

namespace {

constexpr int cells = 1 << 20;
constexpr int steps = 1000;

__global__ void light_the_middle(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = i == n / 2 ? 1 : 0;
}

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

void print_moments(const std::vector<float>& x) {
  double heat = 0;
  double variance = 0;
  for (int i = 0; i < cells; ++i) {
    const double distance = i - cells / 2;
    heat += x[i];
    variance += x[i] * distance * distance;
  }
  std::printf("heat %.3f, variance %.0f\n", heat, variance); // In theory 1, and 2 * RATE * steps.
}

} // namespace

int main(int argc, char** argv) try {
  cudaStream_t stream = nullptr;
  float* now = nullptr;
  float* next = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&now, cells * sizeof(float)));
  check(cudaMalloc(&next, cells * sizeof(float)));
  light_the_middle<<<cells / 256, 256, 0, stream>>>(now, cells);

  const kiln::Device device = kiln::Device::current();                                                    // kiln
  kiln::Settings settings(heat::program(), device.target());                                              // kiln
  if (argc > 1) settings.apply_file(argv[1]);                                                             // kiln
  const auto diffuse = device.load(kiln::compile(settings)).kernel<void(float*, float*, int)>("diffuse"); // kiln

  for (int step = 0; step < steps; ++step) {
    diffuse.launch(kiln::cover(cells), stream, now, next, cells); // kiln, in place of diffuse<<<...>>>
    std::swap(now, next);
  }

  std::vector<float> result(cells);
  check(cudaMemcpyAsync(result.data(), now, cells * sizeof(float), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  print_moments(result);
  check(cudaFree(now));
  check(cudaFree(next));
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
