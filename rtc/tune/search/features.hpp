#pragma once

#include "rtc/tune/search/space.hpp"

namespace kiln::tuning {

/// Describes points in the ways in which a kernel's time may depend on them. The model learns which matter.
/// Two points are min(1, difference^2) apart on each feature.
class Features {
public:
  explicit Features(const Space& space);

  /// How much each feature is expected to matter before anything is measured.
  [[nodiscard]] std::vector<double> prior_weights() const;
  void append(const Point& point, std::vector<float>& rows) const;
  /// 0 if all its larger numbers are powers of two, and up to 1 more for each that is not.
  [[nodiscard]] double oddness(const Point& point) const;

private:
  enum class Kind {
    identity,  ///< Only whether two choices are the same.
    magnitude, ///< Between rank and logarithm.
    alignment, ///< How near to a power of two: hardware comes in those.
  };
  struct Feature {
    std::size_t axis;
    Kind kind;
  };

  const Space& space_;
  std::vector<Feature> features_;
};

} // namespace kiln::tuning
