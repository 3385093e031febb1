// Fits a parabola to each track's hits, with the errors that scattering correlates: track_fit [OVERRIDES.json]
// Host and device code share this file, and kiln compiles it as it is. The marked lines launch kiln's build of the
// kernel, which is then compared with the application's own.

#include <detector.h>

#include <fit/program.hpp> // kiln
#include <kiln/kiln.hpp>   // kiln

#include <Eigen/Core>
#include <Eigen/LU>

#include <cstdio>
#include <random>
#include <stdexcept>

#ifndef RESOLUTION
#define RESOLUTION 0.01F
#endif

namespace {

using Covariance = Eigen::Matrix<float, LAYERS, LAYERS>;

__host__ __device__ float depth_of(int layer) { return layer_pitch * (layer - (LAYERS - 1) / 2.F); }

/// Multiplies `columns` by the inverse of the covariance's Cholesky factor, which makes their errors independent.
__device__ void whiten(Covariance factor, Eigen::Matrix<float, LAYERS, 4>& columns) {
  for (int i = 0; i < LAYERS; ++i) {
    const float pivot = factor(i, i);
    for (int j = i + 1; j < LAYERS; ++j) {
      const float share = factor(j, i) / pivot;
      factor.row(j) -= share * factor.row(i);
      columns.row(j) -= share * columns.row(i);
    }
    columns.row(i) *= rsqrtf(pivot);
  }
}

__global__ void fit_tracks(const Hits* tracks, const float* momenta, float* curvatures, int n) {
  const int track = blockIdx.x * blockDim.x + threadIdx.x;
  if (track >= n) return;
  Covariance covariance = Covariance::Identity() * RESOLUTION * RESOLUTION;
  Eigen::Matrix<float, LAYERS, 4> columns;
  for (int layer = 0; layer < LAYERS; ++layer) {
    Eigen::Matrix<float, LAYERS, 1> lever;
    for (int later = 0; later < LAYERS; ++later) lever(later) = layer_pitch * max(later - layer, 0);
    covariance += scattering(layer) / (momenta[track] * momenta[track]) * lever * lever.transpose();
    const float z = depth_of(layer);
    columns.row(layer) << 1, z, z * z / 2, tracks[track][layer];
  }
  whiten(covariance, columns);
  const Eigen::Matrix4f normal = columns.transpose() * columns;
  const Eigen::Matrix3f errors = normal.topLeftCorner<3, 3>().eval().inverse();
  curvatures[track] = errors.row(2).dot(normal.col(3).head<3>());
}

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

template <class T> T* managed(int count) {
  T* memory = nullptr;
  check(cudaMallocManaged(&memory, count * sizeof(T)));
  return memory;
}

} // namespace

int main(int argc, char** argv) try {
  constexpr int n = 1 << 18;
  constexpr float bend = 0.003F; // The curvature, in 1/cm, of a track of 1 GeV.
  Hits* tracks = managed<Hits>(n);
  float* momenta = managed<float>(n);
  float* built_ahead = managed<float>(n);
  float* built_now = managed<float>(n);
  std::mt19937 random(1);
  for (int track = 0; track < n; ++track) {
    momenta[track] = std::uniform_real_distribution<float>(0.5F, 2)(random);
    for (int layer = 0; layer < LAYERS; ++layer)
      tracks[track][layer] = bend / momenta[track] * depth_of(layer) * depth_of(layer) / 2 +
                             std::normal_distribution<float>(0, RESOLUTION)(random);
  }
  fit_tracks<<<n / 128, 128>>>(tracks, momenta, built_ahead, n);

  const kiln::Device device = kiln::Device::current();                                                    // kiln
  kiln::Settings settings(fit::program(), device.target());                                               // kiln
  if (argc > 1) settings.apply_file(argv[1]);                                                             // kiln
  const kiln::Image image = kiln::compile(settings);                                                      // kiln
  const auto fit = device.load(image).kernel<void(const Hits*, const float*, float*, int)>("fit_tracks"); // kiln
  fit.launch(kiln::cover(n), {}, tracks, momenta, built_now, n);                                          // kiln
  check(cudaDeviceSynchronize());

  double scale = 0;
  int agreeing = 0;
  for (int track = 0; track < n; ++track) {
    scale += built_now[track] * momenta[track] / bend / n;
    agreeing += std::abs(built_now[track] - built_ahead[track]) < 1e-4F * bend ? 1 : 0;
  }
  std::printf("blocks of %d: momentum scale %.2f, and %d of %d fits agree with nvcc's\n",
              image.kernel("fit_tracks").resources.max_threads, scale, agreeing, n);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
