__global__ void grouped(int* out) { *out = gridDim.x; }
