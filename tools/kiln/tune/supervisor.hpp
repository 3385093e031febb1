#pragma once

#include "rtc/tune/supervision.hpp"

namespace kiln::cli {

inline constexpr int signal_exit_base = 128;

struct Supervision {
  std::vector<std::string> command{};
  tuning::SupervisorOptions options{}; ///< Without a folder.
  double hang_seconds = 0;             ///< 0: what the library derives from the current values.
  bool json = false;                   ///< The application's standard output then goes to standard error.
};

/// Runs the application, and starts it again whenever a candidate ends it or hangs. Gives the exit code.
int supervise(Supervision supervision);

} // namespace kiln::cli
