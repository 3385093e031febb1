#include <Eigen/Dense>

__global__ void k(const float* in, float* out) {
  const Eigen::Map<const Eigen::Matrix3f> m(in);
  const Eigen::Map<const Eigen::Vector3f> v(in + 9);
  const Eigen::Matrix3f covariance = m * m.transpose() + Eigen::Matrix3f::Identity();
  const Eigen::Matrix3f weights = covariance.inverse();
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  solver.computeDirect(covariance);
  out[0] = v.dot(weights * v);
  out[1] = covariance.determinant();
  out[2] = solver.eigenvalues()(2);
  out[3] = v.normalized().cross(m.col(0)).cwiseAbs().maxCoeff();
  out[4] =
      static_cast<float>((Eigen::Matrix<double, 5, 5>::Constant(in[1]) * Eigen::Matrix<double, 5, 2>::Ones()).sum());
}
