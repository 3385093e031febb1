#pragma once

#include "rtc/backend/elf.hpp"
#include "rtc/backend/flow.hpp"

namespace kiln::rtc::cpu {

/// From what g++ writes under `-fdump-tree-optimized-asmname`. That lacks the variables, which the object file has.
[[nodiscard]] Flow flow_of_gimple(std::string_view dump, const ElfFile& object);

} // namespace kiln::rtc::cpu
