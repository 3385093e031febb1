#pragma once

#include "rtc/tune/output_check.hpp"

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

/// Times an application's step with device events. Passes on whatever the step throws.
class Stopwatch {
public:
  /// `before_run` is called ahead of every run of the step.
  Stopwatch(const Device& device, const TuneStep& step, const TuneOptions& options, std::function<void()> before_run);

  struct Run {
    double milliseconds;
    double cost; ///< The step's figure, or else the time.
  };

  /// One run, after a reset.
  [[nodiscard]] Run once(const Module& module, const std::function<void()>& after_reset = {}) const;
  /// A warm-up, the check, and then runs until the time is known or is clearly worse than `best`. `output`
  /// takes the place of the step's own check, unless it is null.
  [[nodiscard]] Measurement measure(const Module& module, double best, OutputCheck* output) const;

private:
  Device device_;
  const TuneStep& step_;
  StreamRef stream_;
  std::function<void()> before_run_;
  Event start_;
  Event stop_;
  std::size_t flush_bytes_;
  std::shared_ptr<void> flush_;
};

} // namespace kiln::tuning
