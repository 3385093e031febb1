#pragma once

#include "rtc/toolchain/elf.hpp"

// The host's compiler has no attribute that could carry a launch bound into the object file. So a kernel's body
// gets a static array whose size is the bound.
namespace kiln::rtc::cpu {

/// Adds that array to each kernel whose head spells out its bounds. Every line keeps its number.
[[nodiscard]] std::string with_bound_markers(std::string_view text);

/// The most threads that the entry's bounds allow; 0 if that is not known. The instances of one template cannot
/// be told apart, so for one of those it is `threads` if any has that bound, and otherwise the largest.
[[nodiscard]] int declared_bound(const ElfFile& object, std::string_view entry, int threads);

} // namespace kiln::rtc::cpu
