#pragma once

#include "rtc/attach_tuning/tuner/summary.hpp"

namespace kiln::rtc::attach {

/// Tunes the application that `first` is a run of, with the environment's `KILN_CONFIG`. It writes the override file
/// and the report. Throws Error, and CancelledError once the user has interrupted.
[[nodiscard]] TuningSummary tune_application(const TuneRequest& request, Observed first);

} // namespace kiln::rtc::attach
