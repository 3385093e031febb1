#pragma once

#include <string>
#include <vector>

namespace kiln::rtc::cache {

/// This processor's architecture, then each instruction set that the CPU back end may build for and that it runs:
/// "x86_64", "x86-64", "x86-64-v2". Needs no compiler. Bundles record these names, so they never change.
[[nodiscard]] std::vector<std::string> processor_features();

} // namespace kiln::rtc::cache
