#include <sample/params.hpp>

__global__ void scale(float* p) { p[0] = sample::params::exact ? static_cast<float>(p[1] * 0.1) : p[1] * 0.1F; }
