#pragma once

#include "rtc/attach_tuning/tuner/job.hpp"

namespace kiln::rtc::attach {

struct TunedConstants {
  std::map<std::string, Value> values{}; ///< Empty unless some have won.
  std::string left_alone{};              ///< Why there was no search, though the defaults ask for one.
};

/// Searches the parameters that have `"tune": true`. A candidate is a run of the application, since one constant may
/// change several kernels and the host's code. `current` is a run with the current values.
[[nodiscard]] TunedConstants tune_constants(Job& job, const Observed& current);

} // namespace kiln::rtc::attach
