__constant__ int step;
__global__ void fast(int* out) { *out = step + 1; }
__global__ void exact(int* out) { *out = step + 2; }
