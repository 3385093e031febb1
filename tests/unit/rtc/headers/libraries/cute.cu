#include <cute/tensor.hpp>

__global__ void k(const float* in, float* out) {
  using namespace cute;
  const auto matrix = make_tensor(make_gmem_ptr(in), make_layout(make_shape(_4{}, _3{}), LayoutRight{}));
  auto column = make_tensor<float>(make_shape(_4{}));
  copy(matrix(_, 1), column);
  for (int i = 0; i < 4; ++i) out[i] = column(i);
  out[4] = local_tile(matrix, make_shape(_2{}, _3{}), make_coord(1, 0))(1, 2);
}
