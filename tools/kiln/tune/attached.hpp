#pragma once

#include "rtc/attach_tuning/tuner/job.hpp"
#include "tools/kiln/tune/supervisor.hpp"

#include <csignal>

namespace kiln::cli {

/// `kiln tune` for an application that does not call `kiln::tune`. Only its first run shows which kind it is, since a
/// script or mpirun may start it.
class AttachedTuning {
public:
  /// Adds to `command` what makes that run a profile.
  AttachedTuning(const Supervision& supervision, Invocation& command, const sigset_t& signals);

  /// After that run has succeeded. Gives the exit code.
  [[nodiscard]] int run(double seconds);

private:
  const Supervision& supervision_;
  rtc::attach::TuneRequest request_;
  rtc::attach::Observed first_;
  int interrupt_ = 0;
};

} // namespace kiln::cli
