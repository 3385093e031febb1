// A CUDA program that knows nothing of kiln. It moves particles round a centre, and checks that they keep their orbits.
//
//   kiln explain build/orbits
//   KILN_CONFIG=site.json build/orbits

#include <cmath>
#include <cstdio>
#include <vector>

struct Particle {
  float x, y, vx, vy;
};

__constant__ float time_step;

__global__ void __launch_bounds__(512) advance(Particle* particles, int count, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Particle p = particles[i];
  for (int step = 0; step < steps; ++step) {
    const float inverse = rsqrtf(p.x * p.x + p.y * p.y);
    const float pull = time_step * inverse * inverse * inverse;
    p.vx -= pull * p.x;
    p.vy -= pull * p.y;
    p.x += time_step * p.vx;
    p.y += time_step * p.vy;
  }
  particles[i] = p;
}

template <class Work> __global__ void for_each(int count, Work work) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) work(i);
}

int main() {
  constexpr int count = 1 << 20;
  Particle* particles = nullptr;
  if (cudaMalloc(&particles, count * sizeof(Particle)) != cudaSuccess) {
    std::puts("no GPU");
    return 3;
  }
  const float step = 0.001F;
  cudaMemcpyToSymbol(time_step, &step, sizeof step);
  for_each<<<count / 256, 256>>>(count, [=] __device__(int i) {
    const float angle = 6.2831853F * i / count;
    particles[i] = {cosf(angle), sinf(angle), -sinf(angle), cosf(angle)};
  });

  // It takes the largest block that the kernel allows, so it follows a site's bound.
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, advance);
  const int threads = attributes.maxThreadsPerBlock;
  advance<<<(count + threads - 1) / threads, threads>>>(particles, count, 1000);

  std::vector<Particle> result(count);
  cudaMemcpy(result.data(), particles, count * sizeof(Particle), cudaMemcpyDeviceToHost);
  int in_orbit = 0;
  for (const Particle& p : result) in_orbit += std::fabs(std::hypot(p.x, p.y) - 1) < 0.01F ? 1 : 0;
  std::printf("%d of %d particles are in orbit, in blocks of %d\n", in_orbit, count, threads);
  return in_orbit == count ? 0 : 1;
}
