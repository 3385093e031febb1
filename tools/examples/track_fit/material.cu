#include <detector.h>

__device__ float scattering(int layer) {
  const float thickness = layer < 3 ? 0.0035F : 0.011F; // In radiation lengths.
  const float angle = 0.0136F * sqrtf(thickness) * (1 + 0.038F * logf(thickness));
  return angle * angle;
}
