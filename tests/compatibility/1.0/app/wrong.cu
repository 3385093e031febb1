__global__ void work(int* out) { *out = undeclared; }
