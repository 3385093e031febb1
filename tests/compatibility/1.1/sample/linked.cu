__device__ int twice(int x);

__global__ void linked(int* out) { *out = twice(21); }
