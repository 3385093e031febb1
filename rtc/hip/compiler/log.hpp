#pragma once

#include "rtc/backend/job.hpp"

namespace kiln::rtc::hip {

/// Whether the compiler said that it could not give this kernel its waves.
[[nodiscard]] bool dropped_waves(std::string_view log, std::string_view symbol);

/// What the user is shown: no statistics, and advice on headers that HIP lacks.
[[nodiscard]] std::string readable_log(std::string_view log);
/// The same for a link, with the faults that all back ends have in the same words.
[[nodiscard]] std::string readable_link_log(std::string_view log);
/// Makes `/tmp/comgr-1a2b3c/include/a/b.h` into `a/b.h`.
[[nodiscard]] std::string without_temporary_folders(std::string text);

} // namespace kiln::rtc::hip
