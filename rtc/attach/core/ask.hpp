#pragma once

#include "rtc/attach/core/core.hpp"
#include "rtc/attach/reply.hpp"

namespace kiln::rtc::attach {

/// Has `kiln-worker` apply the configuration to these files. So the application's own process runs no compiler, starts
/// no thread and opens no driver. `library` is the runtime's, if it is HIP's. `configuration` is that of an earlier
/// reply, or empty.
[[nodiscard]] Reply ask_worker(Vendor vendor, const std::string& library, const std::vector<std::string>& files,
                               const std::vector<ConfigFile>& configuration);

/// Whether `kiln run` has started the process.
[[nodiscard]] bool is_preloaded();

} // namespace kiln::rtc::attach
