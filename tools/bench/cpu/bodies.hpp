#pragma once

// What one item costs. The kernels and the loops by hand both call these.
namespace loops {

constexpr int row_length = 2048;

constexpr void saxpy_at(const float* x, float* y, int i) { y[i] = (0.5F * x[i]) + y[i]; }

constexpr void polynomial_at(const float* x, float* y, int i) {
  float sum = 1;
  for (int power = 1; power <= 12; ++power) sum = (sum * x[i]) + static_cast<float>(power);
  y[i] = sum;
}

constexpr void gather_at(const float* x, float* y, int i) {
  float sum = 0;
  for (int k = 0; k <= i % 7; ++k) sum += x[i ^ (k * 37)];
  y[i] = sum;
}

constexpr void stencil_at(const float* x, float* y, int i) {
  y[i] = x[i - row_length] + x[i - 1] + x[i + 1] + x[i + row_length] - (4 * x[i]);
}

} // namespace loops
