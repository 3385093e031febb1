__device__ int seven() { return SEVEN; }
