#pragma once

#include <kiln/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

// Every figure is a ratio, so its sides take turns: drift in clocks or load then falls on all alike.
namespace kiln::benchmarks {

template <class Action> double seconds(Action&& action) {
  const auto start = std::chrono::steady_clock::now();
  std::forward<Action>(action)();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

/// The median of what each side returns, over `rounds` turns.
inline std::vector<double> in_turn(int rounds, const std::vector<std::function<double()>>& sides) {
  std::vector<std::vector<double>> samples(sides.size());
  for (int round = 0; round < rounds; ++round)
    for (std::size_t side = 0; side < sides.size(); ++side) samples[side].push_back(sides[side]());
  std::vector<double> medians(sides.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

/// A benchmark's `main`. What this machine cannot run is skipped, with the reason.
inline int run(const char* name, const std::function<void()>& benchmark) noexcept {
  try {
    benchmark();
    return 0;
  } catch (const UnavailableError& error) {
    std::printf("%s: skipped: %s\n", name, error.diagnostic().message.c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 1;
  }
}

} // namespace kiln::benchmarks
