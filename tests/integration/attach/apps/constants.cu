// Each kind of name that a second compile has to keep. With RECORDED it only launches.
#include "api.cuh"

#include <app/params.hpp>

#include <cstdio>
#include <cstdlib>

namespace params = app::params;

constexpr int padded = params::tile + 1;
__constant__ float offset;

namespace {

__device__ float sum;

__global__ void __launch_bounds__(params::tile) add() {
  static_assert(params::tile != 256, "a tile of 256 is too large");
  __shared__ float row[padded];
  row[threadIdx.x] = params::weights[threadIdx.x % (sizeof params::weights / sizeof(float))] * params::scale;
  __syncthreads();
  if (threadIdx.x != 0) return;
  sum = offset;
  for (int at = 0; at < params::tile; ++at) sum += row[at];
}

template <class Work> __global__ void once(Work work) { work(); }

} // namespace

int main(int argc, char** argv) {
  const int tile = app::value("tile");
  std::printf("tile %d, scale %g, %ld weights from %g, mode %d\n", tile, app::value<double>("scale"),
              app::length("weights"), app::value<double>("weights", 0),
              static_cast<int>(app::value<params::mode_t>("mode")));
#ifndef RECORDED
  const float start = 1000;
  (void)API(MemcpyToSymbol)(offset, &start, sizeof start);
#endif
  const int threads = argc > 1 ? std::atoi(argv[1]) : tile;
  add<<<1, threads>>>();
  once<<<1, 1>>>([factor = 2] __device__() {
    if (params::mode == params::mode_t::doubled) sum *= static_cast<float>(factor);
  });
#ifndef RECORDED
  float result = 0;
  (void)API(MemcpyFromSymbol)(&result, sum, sizeof result);
  std::printf("sum %g\n", static_cast<double>(result));
#endif
  return API(GetLastError)();
}
