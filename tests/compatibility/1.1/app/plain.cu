__global__ void __launch_bounds__(64) fill(int* out) { out[threadIdx.x] = VALUE; }
