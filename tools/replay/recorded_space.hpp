#pragma once

#include "rtc/tune/search/objective.hpp"
#include "rtc/tune/search/space.hpp"
#include "tools/replay/recording.hpp"

#include <kiln/tune.hpp>

#include <unordered_map>

namespace kiln::tuning {

/// A space that was measured once. A combination that the recording lacks counts as breaking a constraint.
class RecordedSpace {
public:
  struct Replay {
    std::vector<TuneTrial> trials{};        ///< Their times are the objective's costs.
    const Recording::Entry* best = nullptr; ///< Null if none worked.
    std::map<std::string, Value> best_values{};
  };

  explicit RecordedSpace(Recording recording);
  RecordedSpace(const RecordedSpace&) = delete;
  RecordedSpace& operator=(const RecordedSpace&) = delete;
  ~RecordedSpace() = default;

  [[nodiscard]] const std::string& title() const { return recording_.title; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const Objective& objective() const { return objective_; }
  /// The objective's best value.
  [[nodiscard]] double optimum() const { return optimum_; }

  /// Runs a search, which sees only the values that it pays for.
  [[nodiscard]] Replay replay(TuneStrategy strategy, std::size_t evaluations, std::uint64_t seed) const;

private:
  Recording recording_;
  Objective objective_;
  Space space_;
  std::unordered_map<Point, const Recording::Entry*, PointHash> entries_;
  double optimum_ = 0;
};

} // namespace kiln::tuning
