#include <curand_kernel.h>

__global__ void k(const float* in, float* out) {
  curandState plain;
  curandStatePhilox4_32_10_t philox;
  curand_init(static_cast<unsigned>(10 * in[0]), 1, 2, &plain);
  curand_init(7, 3, 0, &philox);
  out[0] = curand_uniform(&plain);
  out[1] = curand_normal(&plain);
  out[2] = curand_normal4(&philox).w;
  out[3] = static_cast<float>(curand_uniform_double(&philox));
  out[4] = static_cast<float>(1 + curand_poisson(&plain, 20));
}
