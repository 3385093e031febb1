#include "rtc/tune/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::tuning {
namespace {

constexpr std::size_t most_runs = 7;
constexpr std::size_t least_runs = 3;
constexpr std::size_t flushed_caches = 2; // No cache evicts in strict order.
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

Stopwatch::Stopwatch(const Device& device, const TuneStep& step, const TuneOptions& options,
                     std::function<void()> before_run)
    : device_(device), step_(step), stream_(options.stream), before_run_(std::move(before_run)), start_(device.event()),
      stop_(device.event()), flush_bytes_(options.flush_cache ? flushed_caches * device.info().cache_bytes : 0),
      flush_(device.allocate(flush_bytes_)) {
  if (options.flush_cache && flush_bytes_ == 0)
    throw UnavailableError("cannot flush the cache of " + device.info().name + ", which does not tell its size");
}

Stopwatch::Run Stopwatch::once(const Module& module, const std::function<void()>& after_reset) const {
  constexpr double resolution = 1e-6;
  before_run_();
  if (step_.reset) step_.reset(module);
  if (after_reset) after_reset();
  device_.fill_bytes(flush_.get(), 0, flush_bytes_, stream_);
  if (step_.figure) device_.synchronize();
  start_.record(stream_);
  step_.run(module);
  stop_.record(stream_);
  const double milliseconds = std::max(stop_.milliseconds_since(start_), resolution);
  const double cost = step_.figure ? step_.figure(module, milliseconds) : milliseconds;
  if (!(cost > 0) || std::isinf(cost))
    throw InputError(
        fmt::format("the step's figure is {}, but has to be a number above 0; is the run too short to measure?", cost));
  return {milliseconds, cost};
}

Measurement Stopwatch::measure(const Module& module, double best, OutputCheck* output) const {
  Run warm_up{};
  const OutputCheck::Run warm = [&](const Module& own, const auto& after_reset) { warm_up = once(own, after_reset); };
  if (output == nullptr)
    warm(module, {});
  else if (const std::string part = output->difference(module, warm); !part.empty())
    return {.outcome = TuneOutcome::wrong_output, .message = std::string(other_output) + part};
  if (step_.check && !step_.check(module))
    return {.outcome = TuneOutcome::wrong_output, .message = "its output did not pass the check"};
  if (!step_.figure && warm_up.cost > 5 * best + first_use_milliseconds) return {TuneOutcome::abandoned, warm_up.cost};

  std::vector<double> samples;
  for (double spent = 0; samples.size() < (spent < enough_milliseconds ? most_runs : least_runs);) {
    const Run run = once(module);
    spent += run.milliseconds;
    samples.push_back(run.cost);
    const double lowest = std::ranges::min(samples);
    if (lowest > tolerated_ratio(samples.size()) * best) return {TuneOutcome::abandoned, lowest};
  }
  return {TuneOutcome::timed, median_of(samples)};
}

} // namespace kiln::tuning
