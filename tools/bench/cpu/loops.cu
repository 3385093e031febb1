#include "bodies.hpp"

__global__ void saxpy(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) loops::saxpy_at(x, y, i);
}

__global__ void polynomial(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) loops::polynomial_at(x, y, i);
}

__global__ void gather(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) loops::gather_at(x, y, i);
}

__global__ void saxpy_2d(const float* x, float* y, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int width = gridDim.x * blockDim.x;
  if (column < width && row < n / loops::row_length) loops::saxpy_at(x, y, row * width + column);
}

__global__ void stencil(const float* x, float* y, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int i = row * loops::row_length + column;
  if (i >= loops::row_length && i < n - loops::row_length) loops::stencil_at(x, y, i);
}

__global__ void barriers(int count) {
  for (int i = 0; i < count; ++i) __syncthreads();
}
