#pragma once

#include "rtc/selftest/sweep/plan.hpp"

// From a trial that fails to the assert that would have refused it.
namespace kiln::selftest {

/// Whether a trial fails to build; nothing if it is forbidden.
using Fails = std::function<std::optional<bool>(const Trial&)>;

/// Without the assignments that the failure does not need.
[[nodiscard]] Trial narrowed(Trial failing, const Fails& fails);

/// What to add to the defaults file. For the end of a range it searches for the last value that builds.
[[nodiscard]] std::string advice_for(const Settings& base, const Trial& failing, const Fails& fails);

} // namespace kiln::selftest
