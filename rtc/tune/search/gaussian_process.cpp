#include "rtc/tune/search/gaussian_process.hpp"

#include <Eigen/Cholesky>

#include <cmath>

namespace kiln::tuning {
namespace {

// Single precision is twice as fast, and the noise term keeps the matrix well enough conditioned for it.
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Array = Eigen::ArrayXf;

constexpr float least_noise = 1e-3F;
constexpr float prior_noise = 3e-3F;
constexpr float prior_variance = 1.5F; // Of the logarithm of a weight.

Matrix as_matrix(std::span<const float> rows, Eigen::Index features) {
  return Eigen::Map<const Matrix>(rows.data(), features, std::ssize(rows) / features).transpose();
}

/// sqrt(3) times the weighted distance from each row of `a` to each row of `b`.
Matrix distances(const Matrix& a, const Matrix& b, const Array& weights) {
  Matrix sum = Matrix::Zero(a.rows(), b.rows());
  for (Eigen::Index j = 0; j < b.rows(); ++j)
    for (Eigen::Index f = 0; f < weights.size(); ++f)
      sum.col(j).array() += (a.col(f).array() - b(j, f)).square().min(1.0F) * weights[f];
  return (3 * sum.array()).sqrt();
}

Matrix correlations(const Matrix& distance) { return (1 + distance.array()) * (-distance.array()).exp(); }

} // namespace

struct GaussianProcess::State {
  // The logarithms of the weights, and last that of the noise.
  Array prior;
  Array logs;
  Array momentum;

  Matrix points;
  Eigen::LLT<Matrix> factor;
  Vector whitened; ///< The targets less their mean, through the inverse of the factor.
  float mean = 0;
  float variance = 1;

  [[nodiscard]] Eigen::Index features() const { return logs.size() - 1; }
  [[nodiscard]] Array weights() const { return logs.head(features()).exp(); }
  [[nodiscard]] float noise() const { return least_noise + std::exp(logs[features()]); }

  /// Gives the distances between the points.
  Matrix factorise(std::span<const double> targets) {
    Matrix distance = distances(points, points, weights());
    Matrix covariance = correlations(distance);
    covariance.diagonal().array() += noise();
    factor.compute(covariance);

    // The mean and the variance that are most likely have a closed form.
    Matrix sides = Matrix::Ones(points.rows(), 2);
    const Eigen::Index known = std::ssize(targets);
    for (Eigen::Index i = 0; i < known; ++i) sides(i, 0) = static_cast<float>(targets[i]);
    factor.matrixL().solveInPlace(sides);
    const Vector values = sides.col(0).head(known);
    const Vector ones = sides.col(1).head(known);
    mean = values.dot(ones) / ones.squaredNorm();
    whitened = values - mean * ones;
    variance = std::max(whitened.squaredNorm() / static_cast<float>(known), 1e-12F);
    return distance;
  }

  /// Of the log posterior, by `logs`.
  Array gradient(std::span<const double> targets) {
    const Matrix distance = factorise(targets);
    const Eigen::Index n = points.rows();
    Matrix inverse_factor = Matrix::Identity(n, n);
    factor.matrixL().solveInPlace(inverse_factor);
    const Vector alpha = inverse_factor.transpose() * whitened;
    Matrix pull = inverse_factor.transpose() * inverse_factor;
    for (Eigen::Index j = 0; j < n; ++j) pull.col(j) = alpha * (alpha[j] / variance) - pull.col(j);

    Array slope = Array::Zero(logs.size());
    slope[features()] = 0.5F * pull.trace();
    pull.array() *= -0.75F * (-distance.array()).exp();
    for (Eigen::Index j = 0; j < n; ++j)
      for (Eigen::Index f = 0; f < features(); ++f)
        slope[f] += (pull.col(j).array() * (points.col(f).array() - points(j, f)).square().min(1.0F)).sum();
    return slope * logs.exp() - (logs - prior) / prior_variance;
  }
};

GaussianProcess::GaussianProcess(const std::vector<double>& prior_weights) : state_(std::make_unique<State>()) {
  const Eigen::Index features = std::ssize(prior_weights);
  state_->prior.resize(features + 1);
  for (Eigen::Index f = 0; f < features; ++f) state_->prior[f] = static_cast<float>(std::log(prior_weights[f]));
  state_->prior[features] = std::log(prior_noise);
  state_->logs = state_->prior;
  state_->momentum = Array::Zero(features + 1);
}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::learn(std::span<const float> rows, std::span<const double> targets, int steps) {
  State& state = *state_;
  state.points = as_matrix(rows, state.features()).topRows(std::ssize(targets));
  for (; steps > 0; --steps) {
    const Array slope = state.gradient(targets);
    if (!slope.allFinite()) return;
    state.momentum = 0.5F * state.momentum + 0.5F * slope / (1 + slope.abs());
    state.logs += 0.4F * state.momentum;
  }
}

void GaussianProcess::fit(std::span<const float> rows, std::span<const double> targets) {
  state_->points = as_matrix(rows, state_->features());
  state_->factorise(targets);
}

std::vector<GaussianProcess::Prediction> GaussianProcess::predict(std::span<const float> rows) const {
  const State& state = *state_;
  Matrix related = correlations(distances(state.points, as_matrix(rows, state.features()), state.weights()));
  state.factor.matrixL().solveInPlace(related);
  std::vector<Prediction> predictions;
  predictions.reserve(related.cols());
  for (Eigen::Index j = 0; j < related.cols(); ++j)
    predictions.push_back({state.mean + related.col(j).head(state.whitened.size()).dot(state.whitened),
                           std::sqrt(state.variance * std::max(1 - related.col(j).squaredNorm(), 1e-6F))});
  return predictions;
}

} // namespace kiln::tuning
