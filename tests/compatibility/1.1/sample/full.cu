#include <seven.h>
#include <vector>

__global__ void full(int* out) { *out = seven; }
