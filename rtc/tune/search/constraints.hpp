#pragma once

#include "rtc/tune/search/space.hpp"
#include "src/params/state.hpp"

namespace kiln::tuning {

/// A program's asserts, cut at each `&&` and sorted by the last axis that a part reads. So a point can be built up axis
/// by axis, and all that begin wrongly are passed over at once.
class Constraints {
public:
  /// `axes` must outlive it.
  Constraints(const Settings& current, const std::vector<Axis>& axes);

  /// As `Space::first_breach`. Quickest where a point begins as the last one did.
  [[nodiscard]] std::optional<std::size_t> first_breach(const Point& point);

private:
  [[nodiscard]] bool holds(std::size_t axis, const Settings& settings) const;

  const std::vector<Axis>& axes_;
  std::vector<std::vector<expr::Expression>> parts_; ///< By axis, up to the last that has any.
  Point passed_;                                     ///< How the last point began, as far as that was legal.
  std::vector<Settings> steps_;                      ///< The current values, then with each of those choices.
};

} // namespace kiln::tuning
