#pragma once

#include "rtc/attach_tuning/tuner/job.hpp"
#include "rtc/attach_tuning/tuner/launch_groups.hpp"

namespace kiln::rtc::attach {

/// Some launches of one kernel, and what became of them.
struct Replay {
  std::string name{}; ///< The kernel's key, if it has one.
  KernelId id{};
  LaunchGroup group{};
  double share = 0;         ///< Of all kernels' time.
  std::string left_alone{}; ///< Why they were not tuned.
  bool is_searched = false;
  std::string bounds_only{}; ///< Why nothing else was tried.
  std::optional<params::Variant> winner{};
  double gain = 1;
  // Of the general kernel, if it can have variants.
  TunedApplication::Place place{};
  cuda::Effects effects{};
  Resources resources{};

  // Its part of the budget.
  std::size_t evaluations = 0;
  std::chrono::milliseconds time{};
  int restarts = 0;

  [[nodiscard]] bool is_open() const { return left_alone.empty() && !is_searched; }
};

/// All of a run's launches, those that take most time first. `earlier` has the variants from earlier tunings, by key.
[[nodiscard]] std::vector<Replay> plan_replays(const Job& job, const Observed& run,
                                               const std::map<std::string, std::vector<params::Variant>>& earlier);

/// Runs the application and tunes the open ones in it, again after a crash or a hang. `profile` is the run that they
/// were planned from. Gives the last run if that came to its end.
[[nodiscard]] std::optional<Observed> run_replays(Job& job, const Observed& profile, std::vector<Replay>& replays,
                                                  const std::function<void()>& after_each);

} // namespace kiln::rtc::attach
