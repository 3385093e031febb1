template <class T, int N> __global__ void put(T* out) { *out = N * blockDim.x; }

__global__ void together(int* out) { *out = 1; }
