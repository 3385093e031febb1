#pragma once

#include "rtc/attach_tuning/tuner/outputs.hpp"
#include "rtc/attach_tuning/tuner/tuned_application.hpp"
#include "rtc/tune/conditions.hpp"
#include "rtc/tune/search/parameters.hpp"
#include "rtc/tune/supervision.hpp"

namespace kiln::rtc::attach {

/// What the user asks of `kiln tune` for an attached application.
struct TuneRequest {
  Runs runs{};
  tuning::SupervisorOptions flags{}; ///< Without a folder.
  double hang_seconds = 0;           ///< 0: in proportion to what the current values take.
  Tolerance tolerance{};
  std::function<void(const std::string&)> say{}; ///< A line of progress.
  std::function<void(const TuneProgress&)> on_progress{};
};

/// A search that has ended.
struct FinishedSearch {
  std::string title{};
  TuneResult result;
};

/// What the searches of one command share.
struct Job {
  const TuneRequest& request;
  const TunedApplication& application;
  Settings settings;                                  ///< The current values, with no variants.
  std::vector<std::filesystem::path> configuration{}; ///< The files that give them.
  std::filesystem::path journal{};
  std::vector<FinishedSearch> searches{};

  /// With the flags, but for the budget.
  [[nodiscard]] TuneOptions options() const;
  /// The journal's folder for a search. `what` tells it from the application's others.
  [[nodiscard]] std::filesystem::path folder_for(const tuning::SettingsSpace& space, const std::string& what) const;
};

[[nodiscard]] std::map<std::string, std::string> json_literals(const std::map<std::string, Value>& values);
/// An override file that sets these values, each as JSON by its key.
[[nodiscard]] std::string override_text(const std::map<std::string, std::string>& values);

} // namespace kiln::rtc::attach
