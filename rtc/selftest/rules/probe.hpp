#pragma once

#include "rtc/selftest/findings/findings.hpp"

#include <kiln/compile.hpp>
#include <kiln/runtime.hpp>

namespace kiln::selftest {

/// Compiles a kernel that writes out every value that `settings` bake, and the hardware's warp size.
[[nodiscard]] Image compile_probe(const Compiler& compiler, const Settings& settings);

/// Runs that kernel and compares what it saw, bit for bit, with `host`. Gives the number of values.
int compare_probe(const Device& device, const Image& probe, const Settings& host, const std::string& target,
                  Findings& findings);

/// The rule `probe`: loads every kernel of `image`, then does both of the above. A failure is a finding.
void probe(const Device& device, const Compiler& compiler, const Image& image, TargetResult& result,
           Findings& findings);

} // namespace kiln::selftest
