#include <farm/params.hpp>

__global__ void KILN_BOUNDS(farm::params::k0) k0(int* out) {
  if (threadIdx.x == 0) *out = farm::params::scale;
}
