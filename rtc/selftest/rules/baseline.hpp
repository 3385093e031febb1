#pragma once

#include "rtc/selftest/findings/findings.hpp"

namespace kiln::selftest {

/// Fills `report.changes`, and adds a finding for each kernel that has become worse.
void compare_with_baseline(const std::vector<TargetResult>& baseline, Report& report, Findings& findings);

} // namespace kiln::selftest
