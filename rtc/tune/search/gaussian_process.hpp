#pragma once

#include <memory>
#include <span>
#include <vector>

namespace kiln::tuning {

/// Regression with a Matern 3/2 kernel that has a weight for each feature. Points are rows of features.
class GaussianProcess {
public:
  struct Prediction {
    double mean;
    double deviation;
  };

  explicit GaussianProcess(const std::vector<double>& prior_weights);
  GaussianProcess(const GaussianProcess&) = delete;
  GaussianProcess& operator=(const GaussianProcess&) = delete;
  ~GaussianProcess();

  /// Moves the weights and the noise so many steps towards those that explain the targets best.
  void learn(std::span<const float> rows, std::span<const double> targets, int steps);
  /// Rows past the last target are points still being measured: they lower the deviation and leave the mean.
  void fit(std::span<const float> rows, std::span<const double> targets);
  [[nodiscard]] std::vector<Prediction> predict(std::span<const float> rows) const;

private:
  struct State; // Keeps Eigen out of this header.
  std::unique_ptr<State> state_;
};

} // namespace kiln::tuning
