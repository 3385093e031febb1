#include "rtc/tune/measure.hpp"

#include <algorithm>

namespace kiln::tuning {
namespace {

constexpr std::size_t most_runs = 7;
constexpr std::size_t least_runs = 3;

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

Measurement sample(const std::function<Run()>& once, double best, double enough_milliseconds) {
  std::vector<double> samples;
  for (double spent = 0; samples.size() < (spent < enough_milliseconds ? most_runs : least_runs);) {
    const Run run = once();
    spent += run.milliseconds;
    samples.push_back(run.cost);
    const double lowest = std::ranges::min(samples);
    if (lowest > tolerated_ratio(samples.size()) * best) return {TuneOutcome::abandoned, lowest};
  }
  return {TuneOutcome::timed, median_of(samples)};
}

} // namespace kiln::tuning
