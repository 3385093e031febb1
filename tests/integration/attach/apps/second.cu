// Goes into one program with names.cu.
#include "api.cuh"

static __global__ void __launch_bounds__(64) local(int* values) { *values = 5; }

int main() { local<<<1, 1>>>(nullptr); }
