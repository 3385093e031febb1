// Jacobi steps on a square plate whose edge keeps its temperature.
#include <cooperative_groups.h>
#include <relax/params.hpp>

__device__ void step(const float* from, float* to, int side) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < side * side; i += gridDim.x * blockDim.x) {
    const int x = i % side, y = i / side;
    const bool is_edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
    to[i] = is_edge ? from[i] : 0.25F * (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
  }
}

__global__ void KILN_BOUNDS(relax::params::one_step) one_step(const float* from, float* to, int side) {
  step(from, to, side);
}

__global__ void KILN_BOUNDS(relax::params::all_steps) all_steps(float* even, float* odd, int side, int steps) {
  for (int done = 0; done < steps; ++done) {
    step(done % 2 == 0 ? even : odd, done % 2 == 0 ? odd : even, side);
    cooperative_groups::this_grid().sync();
  }
}
