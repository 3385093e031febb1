#pragma once

#include <kiln/tune.hpp>

namespace kiln::tuning {

struct Measurement {
  TuneOutcome outcome = TuneOutcome::timed;
  std::optional<double> milliseconds{};
  std::string message{};
};

/// How the message starts where kiln has compared the outputs.
inline constexpr std::string_view other_output = "its output differs from the current values' in ";

[[nodiscard]] double median_of(std::vector<double> samples);

/// Whether the challenger is faster beyond doubt: by `min_gain` in the median, and in four of five rounds.
/// The two have one time for each round.
[[nodiscard]] bool beats(const std::vector<double>& challenger, const std::vector<double>& holder, double min_gain);

/// How many times a device's cache is overwritten to flush it. None evicts in strict order.
inline constexpr std::size_t flushed_caches = 2;

struct Run {
  double milliseconds;
  double cost; ///< The step's figure, or else the time.
};

/// Runs until the cost is known or is clearly worse than `best`. Fewer runs do once they have taken long enough.
[[nodiscard]] Measurement sample(const std::function<Run()>& once, double best, double enough_milliseconds);

} // namespace kiln::tuning
