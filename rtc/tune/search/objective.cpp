#include "rtc/tune/search/objective.hpp"

#include <fmt/format.h>

namespace kiln::tuning {

std::string Objective::text(double cost) const {
  if (!name.empty()) return fmt::format("{:.4g}", value_of(cost));
  return cost < 1000 ? fmt::format("{:.4g} ms", cost) : fmt::format("{:.0f} ms", cost);
}

} // namespace kiln::tuning
