#include "tune/measure.hpp"

#include <algorithm>

namespace kiln::tuning {
namespace {

constexpr std::size_t most_runs = 7;
constexpr std::size_t least_runs = 3;
constexpr double enough_milliseconds = 500;
constexpr double first_use_milliseconds = 100; // What lazy loading and cold caches may add to a warm-up.

/// How far behind the best a candidate may be after so many runs.
double tolerated_ratio(std::size_t runs) { return runs < least_runs ? 2.0 : 1.15; }

} // namespace

double median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

bool beats(const std::vector<double>& challenger, const std::vector<double>& holder, double min_gain) {
  std::size_t wins = 0;
  for (std::size_t round = 0; round < holder.size(); ++round) wins += challenger[round] < holder[round] ? 1 : 0;
  return 5 * wins >= 4 * holder.size() && median_of(challenger) * (1 + min_gain) < median_of(holder);
}

Stopwatch::Stopwatch(const Device& device, const TuneStep& step, StreamRef stream, std::function<void()> before_run)
    : step_(step), stream_(stream), before_run_(std::move(before_run)), start_(device.event()), stop_(device.event()) {}

double Stopwatch::once(const Module& module) const {
  constexpr double resolution = 1e-6;
  before_run_();
  if (step_.reset) step_.reset(module);
  start_.record(stream_);
  step_.run(module);
  stop_.record(stream_);
  return std::max(stop_.milliseconds_since(start_), resolution);
}

Measurement Stopwatch::measure(const Module& module, double best) const {
  const double warm_up = once(module);
  if (step_.check && !step_.check(module))
    return {.outcome = TuneOutcome::wrong_output, .message = "its output did not pass the check"};
  if (warm_up > 5 * best + first_use_milliseconds) return {TuneOutcome::abandoned, warm_up};

  std::vector<double> samples;
  for (double spent = 0; samples.size() < (spent < enough_milliseconds ? most_runs : least_runs);) {
    spent += samples.emplace_back(once(module));
    const double fastest = std::ranges::min(samples);
    if (fastest > tolerated_ratio(samples.size()) * best) return {TuneOutcome::abandoned, fastest};
  }
  return {TuneOutcome::timed, median_of(samples)};
}

} // namespace kiln::tuning
