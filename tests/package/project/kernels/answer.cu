#include "outer.h"

#include <app/params.hpp>

__global__ void answer(int* out) { *out = base + app::params::step; }
