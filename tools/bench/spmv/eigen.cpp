#include "tools/bench/spmv/contenders.hpp"

#include "tools/bench/matrix/parallel.hpp"

#include <Eigen/SparseCore>

namespace kiln::bench {
namespace {

/// Eigen's own threads need OpenMP, so the rows are shared out here, over as many cores as kiln's kernels get.
template <class Real> void multiply_with_eigen(const Problem& problem, Scalars scalars) {
  using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
  const Csr& shape = problem.matrix;
  const Eigen::Map<const Eigen::SparseMatrix<Real, Eigen::RowMajor>> matrix(
      shape.rows, shape.columns, shape.nonzeros(), static_cast<const int*>(problem.offsets.get()),
      static_cast<const int*>(problem.indices.get()), static_cast<const Real*>(problem.values.get()));
  const Eigen::Map<const Vector> x(static_cast<const Real*>(problem.x.get()), shape.columns);
  for_each_batch(shape.rows, problem.device.info().multiprocessors, [&](int first, int end) {
    Eigen::Map<Vector> y(static_cast<Real*>(problem.y.get()) + first, end - first);
    if (scalars.beta == 0)
      y.setZero();
    else
      y *= static_cast<Real>(scalars.beta);
    y.noalias() += static_cast<Real>(scalars.alpha) * matrix.middleRows(first, end - first) * x;
  });
}

} // namespace

Contender eigen_contender(const Problem& problem) {
  const auto multiply = problem.single ? multiply_with_eigen<float> : multiply_with_eigen<double>;
  return {.name = "Eigen", .multiply = std::bind_front(multiply, std::cref(problem)), .on_host = true};
}

} // namespace kiln::bench
