#pragma once

#include "rtc/backend/flow.hpp"

// The text of an LLVM module, which clang writes for AMD and for the CPU.
namespace kiln::rtc::llvm_text {

/// The name after the `@` or `%` at `at`.
[[nodiscard]] std::string_view name_at(std::string_view text, std::size_t at);

/// So that the optimiser cannot drop a variable that this module only writes, or fold one that it only reads.
[[nodiscard]] std::string with_variables_kept(std::string_view module);

/// Of an optimised module. Its symbols have no `@`.
[[nodiscard]] Flow flow_of(std::string_view module);

} // namespace kiln::rtc::llvm_text
