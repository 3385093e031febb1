#pragma once

#include "rtc/tune/search/objective.hpp"

#include <kiln/tune.hpp>

namespace kiln::tuning {

[[nodiscard]] std::string json_literal(const Value& value);

/// One sentence on whether anything won.
[[nodiscard]] std::string verdict_text(const TuneResult& result);
/// "50 evaluations: 31 timed, 17 abandoned, 2 crashed"
[[nodiscard]] std::string outcomes_text(const std::vector<TuneTrial>& trials);

/// What `kiln tune --json` prints. `more` are further members.
[[nodiscard]] std::string json_summary(const std::map<std::string, Value>& best, const std::vector<TuneTrial>& trials,
                                       const std::vector<std::pair<std::string, Value>>& more);
[[nodiscard]] std::string json_summary(const TuneResult& result);

} // namespace kiln::tuning
