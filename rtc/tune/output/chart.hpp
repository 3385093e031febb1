#pragma once

#include "rtc/tune/search/objective.hpp"

#include <string>
#include <vector>

namespace kiln::tuning {

/// Costs, on a logarithmic axis, against anything.
struct Chart {
  struct Mark {
    double x; ///< From 0 to 1.
    double cost;
  };
  struct Tick {
    double x;
    std::string label;
  };

  std::string title{}; ///< Under the horizontal axis.
  int width = 0;
  int height = 0;
  std::vector<Mark> dots{}; ///< At least one.
  std::vector<Mark> line{};
  std::vector<Tick> ticks{};

  [[nodiscard]] std::string svg(const Objective& objective) const;
};

} // namespace kiln::tuning
