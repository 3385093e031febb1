#include <parts/params.hpp>

__constant__ int base;
__global__ void m0(int* out) { *out = base + 0; }
__global__ void m1(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 100; }
__global__ void m2(int* out) { *out = base + 1 + 1 + 1 + 200; }
__global__ void m3(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 300; }
__global__ void m4(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 400; }
__global__ void m5(int* out) { *out = base + 1 + 1 + 500; }
__global__ void m6(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 600; }
__global__ void m7(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 700; }
__global__ void m8(int* out) { *out = base + 1 + 800; }
__global__ void m9(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 900; }
__global__ void m10(int* out) { *out = base + 1 + 1 + 1 + 1 + 1000; }
__global__ void m11(int* out) { *out = base + 1100; }
__global__ void m12(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1200; }
__global__ void m13(int* out) { *out = base + 1 + 1 + 1 + 1300; }
__global__ void m14(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1400; }
__global__ void m15(int* out) { *out = base + 1 + 1 + 1 + 1 + 1 + 1 + 1500; }
__global__ void m16(int* out) { *out = base + 1 + 1 + 1600; }
__global__ void reads_other(int* out) { *out = parts::params::fast::threads; }
