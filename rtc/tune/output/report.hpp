#pragma once

#include "rtc/tune/search/objective.hpp"

#include <kiln/tune.hpp>

namespace kiln::tuning {

struct Report {
  std::string title{};
  std::string verdict{};
  std::vector<std::pair<std::string, std::string>> facts{};
  std::map<std::string, Value> current{}; ///< Empty for a replay.
  std::map<std::string, Value> best{};
  const std::vector<TuneTrial>& trials; ///< At least one has a time.
  Objective objective{};
};

/// A page that loads nothing: the best time against evaluations, each parameter's effect, the failures.
[[nodiscard]] std::string html_report(const Report& report);
/// What that page has below its title.
[[nodiscard]] std::string report_body(const Report& report);

} // namespace kiln::tuning
