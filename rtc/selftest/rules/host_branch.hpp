#pragma once

#include "rtc/selftest/findings/findings.hpp"
#include "rtc/selftest/inputs/sources.hpp"

namespace kiln::selftest {

/// The rule `host-branch`, for the kernels of `image`. `target` is its name in the report.
void check_host_branches(const Image& image, const std::string& target, ProgramSources& sources, Findings& findings);

} // namespace kiln::selftest
