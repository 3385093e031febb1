#pragma once

#include "rtc/toolchain/source_set.hpp"

// The host's libstdc++ as hiprtc's standard library.
namespace kiln::rtc::hip {

/// Its folders, for `Toolchain::header_dirs`. None if it is not installed.
[[nodiscard]] std::vector<std::string> find_host_library();

/// If the source asks for that library and it is there: with its folders and the C library's among `system_dirs`, and
/// without the built-in headers that it replaces.
[[nodiscard]] SourceSet with_host_library(SourceSet source);

} // namespace kiln::rtc::hip
