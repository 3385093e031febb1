#pragma once

#include "rtc/selftest/findings/findings.hpp"

namespace kiln::selftest {

/// "sm_90", or with a device name "sm_90 (NVIDIA H100)".
[[nodiscard]] std::string label_of(const Target& target);

/// Those given, else the program's, else the built-in matrix. Each once.
[[nodiscard]] std::vector<Target> chosen_targets(const Program& program, const Options& options);

/// For each `device:` section that none of `tested` matches, a named target that does: one of `tested`, if
/// the name tells of a product with its architecture. Any other such section gets a notice.
[[nodiscard]] std::vector<Target> device_targets(const Settings& layers, const std::vector<Target>& tested,
                                                 Findings& findings);

} // namespace kiln::selftest
