#include "large.h"
__global__ void first(int* out) { *out = f3(1); }
