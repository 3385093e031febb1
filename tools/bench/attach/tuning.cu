// Kernels written with no thought of tuning. The argument names one, and the program prints its milliseconds and a
// checksum.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

struct Shape {
  int events, layers, strips;
};

// From [event][layer][strip] to [layer][event][strip], with each layer's gain.
__global__ void reorder(const float* in, float* out, Shape shape, long long count) {
  const long long at = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (at >= count) return;
  const long long strip = at % shape.strips, event = at / shape.strips % shape.events;
  const long long layer = at / shape.strips / shape.events;
  out[at] = in[(event * shape.layers + layer) * shape.strips + strip] * (1 + layer);
}

__global__ void blur(const float* in, float* out, int width, int height, int radius) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, x = at % width, y = at / width;
  float sum = 0;
  for (int dy = -radius; dy <= radius; ++dy)
    for (int dx = -radius; dx <= radius; ++dx) sum += in[(y + dy + height) % height * width + (x + dx + width) % width];
  out[at] = sum;
}

struct Detector {
  int layers;
  bool has_material;
  float field, step;
};

__global__ void propagate(const float* in, float* out, Detector detector) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  float angle = in[at], momentum = 1 + angle, position = 0;
  for (int layer = 0; layer < detector.layers; ++layer) {
    angle += detector.field * detector.step / momentum;
    position += detector.step * sinf(angle);
    if (detector.has_material) momentum -= 1e-3f * logf(1 + momentum) / cosf(angle);
  }
  out[at] = position;
}

__global__ void histogram(const float* in, unsigned* bins, int count, unsigned bin_count) {
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x)
    atomicAdd(bins + __float_as_uint(in[at]) * 2654435761U % bin_count, 1);
}

// It only waits for memory.
__global__ void add_scaled(const float* in, float* out, float factor) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  out[at] += factor * in[at];
}

__global__ void picked(float* x, int count, float factor, int step) {
  if (threadIdx.x < count) x[threadIdx.x * step] *= factor;
}

__global__ void plain(float* x, int count, float factor, int step) {
  if (threadIdx.x < count) x[threadIdx.x * step] *= factor;
}

// The time of a launch of `picked` over that of `plain`.
double launch_ratio(cudaStream_t stream) {
  const auto batch_of = [&](auto kernel) {
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < 200; ++launch) kernel();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::vector<double> ratios(100);
  for (double& ratio : ratios)
    ratio = batch_of([&] { picked<<<1, 128, 0, stream>>>(nullptr, 0, 1.5f, 1); }) /
            batch_of([&] { plain<<<1, 128, 0, stream>>>(nullptr, 0, 1.5f, 1); });
  std::sort(ratios.begin(), ratios.end());
  return ratios[ratios.size() / 2];
}

int main(int, char** words) {
  const std::string job = words[1];
  if (job == "launch") {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    const double legacy = launch_ratio(nullptr);
    std::printf("%g %g\n", legacy, launch_ratio(stream));
    return cudaGetLastError();
  }
  const int count = 3000 * 2048, blocks = count / 256;
  std::vector<float> values(count);
  for (int at = 0; at < count; ++at) values[at] = at * 40503U % 65521 / 65521.0f;
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, count * sizeof(float));
  cudaMalloc(&out, count * sizeof(float));
  cudaMemcpy(in, values.data(), count * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemset(out, 0, count * sizeof(float));

  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  for (int launch = -1; launch < 200; ++launch) {
    if (launch == 0) cudaEventRecord(start);
    if (job == "reorder") reorder<<<blocks, 256>>>(in, out, {1024, 10, 600}, count);
    if (job == "blur") blur<<<blocks, 256>>>(in, out, 3000, 2048, 2);
    if (job == "propagate") propagate<<<blocks, 256>>>(in, out, {12, false, 0.5f, 0.03f});
    if (job == "histogram") histogram<<<1024, 256>>>(in, reinterpret_cast<unsigned*>(out), count, 100003);
    if (job == "add_scaled") add_scaled<<<blocks, 256>>>(in, out, 0.5f);
  }
  cudaEventRecord(stop), cudaEventSynchronize(stop);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  std::vector<unsigned> results(count);
  cudaMemcpy(results.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost);
  unsigned checksum = 0;
  for (const unsigned result : results) checksum = 31 * checksum + result;
  std::printf("%g %u\n", milliseconds, checksum);
  return cudaGetLastError();
}
