__global__ void narrow(int* out) { *out = NARROW; }
__global__ void wide(int* out) { *out = WIDE; }
