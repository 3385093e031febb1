#pragma once

#include "src/params/modes.hpp"

#include <string>
#include <vector>

namespace kiln::rtc::cuda {

/// The standard, the math mode and the user's options, spelled so that NVRTC and nvcc both take them.
[[nodiscard]] std::vector<std::string> language_flags(params::Math math, const std::vector<std::string>& options);
/// What of those nvJitLink has to know, as it spells them.
[[nodiscard]] std::vector<std::string> linker_flags(params::Math math, const std::vector<std::string>& options);

/// From `-maxrregcount`; 0 for none.
[[nodiscard]] int most_registers(const std::vector<std::string>& options);

} // namespace kiln::rtc::cuda
