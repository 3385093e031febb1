#pragma once

#include "rtc/toolchain/source_set.hpp"

namespace kiln::rtc::hip {

/// Left to itself, ROCm 7 writes code objects of a version that ROCm 6 may not load.
inline constexpr const char* version_flag = "-mcode-object-version=5";

/// The target as AMD's tools spell it: with its features, without the warp size.
[[nodiscard]] std::string target_id(std::string_view target);

/// As hiprtc and hipcc both take them, at run time or ahead of it.
[[nodiscard]] std::vector<std::string> target_flags(std::string_view target, params::Math math);
/// Those, the user's options, and what kiln needs of a compile.
[[nodiscard]] std::vector<std::string> language_flags(const SourceSet& source);
[[nodiscard]] std::vector<std::string> hiprtc_flags(const SourceSet& source);

/// What the code generator has to be told beside the target's id.
[[nodiscard]] std::vector<std::string> code_flags(std::string_view target);

} // namespace kiln::rtc::hip
