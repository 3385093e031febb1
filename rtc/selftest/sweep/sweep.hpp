#pragma once

#include "rtc/selftest/findings/findings.hpp"

#include <kiln/compile.hpp>

namespace kiln::selftest {

/// The rule `sweep` for one target, over the kernels that `base` holds: the others fail whatever is set.
[[nodiscard]] SweepResult sweep(const Compiler& compiler, const Image& base, const std::string& target,
                                const Options& options, Findings& findings);

} // namespace kiln::selftest
