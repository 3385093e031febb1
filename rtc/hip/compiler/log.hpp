#pragma once

#include <string>

namespace kiln::rtc::hip {

/// Whether the compiler said that it could not give this kernel its waves.
[[nodiscard]] bool dropped_waves(std::string_view log, std::string_view symbol);

/// Without statistics and temporary folders.
[[nodiscard]] std::string readable_log(std::string_view log);
/// Makes `/tmp/comgr-1a2b3c/include/a/b.h` into `a/b.h`.
[[nodiscard]] std::string without_temporary_folders(std::string text);

} // namespace kiln::rtc::hip
