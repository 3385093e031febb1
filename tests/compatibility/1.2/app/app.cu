#include <app/params.hpp>

__constant__ int table[3] = {1, 2, 3};
__device__ int seven();

__global__ void work(int* out, float gain) { *out = int(gain) * table[1] + 100 * app::params::steps[1] + seven(); }
