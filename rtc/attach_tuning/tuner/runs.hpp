#pragma once

#include "rtc/attach_tuning/protocol.hpp"
#include "src/support/process.hpp"

namespace kiln::rtc::attach {

/// What one run of the application has left.
struct Observed {
  int status = 0; ///< As from `wait`.
  bool was_killed = false;
  double seconds = 0;
  Profile profile{}; ///< Of all its processes.
  std::shared_ptr<const TemporaryDirectory> folder{};
  std::vector<std::filesystem::path> kept_copies{}; ///< Their bytes, one after another, if the plan asked for them.
  std::string last_line{};                          ///< Of a quiet run's output.

  [[nodiscard]] double kernel_milliseconds() const;
  /// Reads what the agents have written into `folder`.
  void read_profiles();
};

/// The variables that make an attached application load the agent, as NAME=VALUE.
[[nodiscard]] std::vector<std::string> agent_variables(const std::filesystem::path& library,
                                                       const std::filesystem::path& run_folder);

/// Starts the application as often as tuning needs.
struct Runs {
  struct Options {
    std::vector<std::filesystem::path> configuration{};
    RunPlan plan{};
    bool is_quiet = false;
    double most_seconds = 0; ///< 0 is no limit.
    /// Gets each agent that offers a launch. False has the application killed.
    std::function<bool(const Channel&)> serve{};
  };

  Invocation command{};
  std::filesystem::path agent{};
  int output = 1; ///< Where the application's standard output goes.
  /// Waits for at most that long, and less if a child ends. Throws CancelledError once the user has interrupted.
  std::function<void(std::chrono::milliseconds)> pause{};

  mutable double seconds_of_its_own = 0; ///< Of all runs so far, without the time for which a launch was held.

  [[nodiscard]] Observed run(const Options& options) const;
};

} // namespace kiln::rtc::attach
