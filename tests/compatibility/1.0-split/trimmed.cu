#include "large.h"
__global__ void trimmed(int* out) { *out = f5(1); }
