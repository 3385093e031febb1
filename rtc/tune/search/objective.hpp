#pragma once

#include <string>

namespace kiln::tuning {

/// What a search is after. The search itself knows only costs, which are above 0 and best when small.
struct Objective {
  std::string name{}; ///< Empty for the time in milliseconds, which is its own cost.
  bool is_maximised = false;
  double offset = 0; ///< Lifts all values above 0.

  [[nodiscard]] double cost_of(double value) const { return is_maximised ? 1 / (value + offset) : value + offset; }
  [[nodiscard]] double value_of(double cost) const { return (is_maximised ? 1 / cost : cost) - offset; }
  [[nodiscard]] std::string noun() const { return name.empty() ? "time" : name; }
  /// The value of a cost, in four significant digits and with a time's unit.
  [[nodiscard]] std::string text(double cost) const;
};

} // namespace kiln::tuning
