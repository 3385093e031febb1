#include "tools/replay/recorded_space.hpp"

#include "rtc/tune/search/search.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::tuning {
namespace {

TuneOutcome outcome_of(const Recording::Entry& entry) {
  if (entry.value) return TuneOutcome::timed;
  if (lower_case(entry.failure).starts_with("compil")) return TuneOutcome::compile_failed;
  if (entry.failure == "correctness") return TuneOutcome::wrong_output;
  return entry.failure == "timeout" ? TuneOutcome::hung : TuneOutcome::launch_failed;
}

} // namespace

RecordedSpace::RecordedSpace(Recording recording)
    : recording_(std::move(recording)),
      objective_{recording_.objective == "time" && !recording_.is_maximised ? "" : recording_.objective,
                 recording_.is_maximised} {
  std::vector<Point> points(recording_.entries.size());
  for (std::size_t at = 0; at < recording_.names.size(); ++at) {
    std::map<std::string, Value> distinct;
    for (const Recording::Entry& entry : recording_.entries)
      distinct.try_emplace(entry.values[at].text(), entry.values[at]);
    std::vector<Value> values;
    values.reserve(distinct.size());
    for (const auto& [text, value] : distinct) values.push_back(value);
    const Axis& axis = space_.axes.emplace_back(recording_.names[at], values);
    for (std::size_t row = 0; row < points.size(); ++row)
      points[row].push_back(axis.find(recording_.entries[row].values[at].text()).value());
  }
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  for (std::size_t row = 0; row < points.size(); ++row) {
    const Recording::Entry& entry = recording_.entries[row];
    // Of two results for one point, the first that worked counts.
    const auto [known, is_new] = entries_.emplace(points[row], &entry);
    if (is_new) space_.listed.push_back(points[row]);
    if (!entry.value || (!is_new && known->second->value)) continue;
    known->second = &entry;
    lowest = std::min(lowest, *entry.value);
    highest = std::max(highest, *entry.value);
  }
  optimum_ = objective_.is_maximised ? highest : lowest;
  if (lowest <= 0) objective_.offset = (highest > lowest ? highest - lowest : 1) - lowest;
  std::ranges::sort(space_.listed);
  space_.allows = [this](const Point& point) { return entries_.contains(point); };
}

RecordedSpace::Replay RecordedSpace::replay(TuneStrategy strategy, std::size_t evaluations, std::uint64_t seed) const {
  const std::unique_ptr<Search> search = make_search(strategy, space_, seed);
  Replay result;
  while (result.trials.size() < std::min(evaluations, size())) {
    const std::optional<Point> point = search->propose();
    if (!point) break;
    const Recording::Entry& entry = *entries_.at(*point);
    const std::optional<double> cost = entry.value ? std::optional(objective_.cost_of(*entry.value)) : std::nullopt;
    search->observe(*point, cost);

    const TuneTrial& trial =
        result.trials.emplace_back(TuneTrial{space_.values(*point), outcome_of(entry), cost, entry.failure});
    if (!cost || (result.best != nullptr && objective_.cost_of(*result.best->value) <= *cost)) continue;
    result.best = &entry;
    result.best_values = trial.values;
  }
  return result;
}

} // namespace kiln::tuning
