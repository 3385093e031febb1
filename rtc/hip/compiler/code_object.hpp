#pragma once

#include "rtc/backend/elf.hpp"
#include "rtc/backend/job.hpp"

#include <map>

namespace kiln::rtc::hip {

/// Each kernel's figures by its symbol, from the metadata note. `waves_per_simd` is not there, and `max_threads` is
/// the hardware's limit for a kernel with no bound.
[[nodiscard]] std::map<std::string, Resources> kernel_resources(const ElfFile& code);

/// The user's variables that the runtime can look up (`STB_GLOBAL`), or that it cannot (`STB_LOCAL`).
/// Where the compiler keeps all `__constant__` variables read-only, the const ones are among them.
[[nodiscard]] std::vector<OutputVariable> variables_of(const ElfFile& code, unsigned binding);

} // namespace kiln::rtc::hip
