#pragma once

#include "rtc/plan/built_binary.hpp"

// Each binary of a source has its own copy of the source's variables and functions. Their symbols show whether that
// could matter.
namespace kiln::rtc {

/// The first use that must not be in two binaries; null if there is none.
[[nodiscard]] const Use* state_in(const Symbols& symbols);

/// Whether another binary of the source would get in the way of this use.
[[nodiscard]] bool conflicts(const Use& use, const Symbols& other);

/// Takes out the binaries that would have to share something, and gives the faults. In the others, a variable that
/// kernels can write is left only in the binary that uses it.
[[nodiscard]] std::vector<Diagnostic> refuse_copies(const source::Tree& tree, std::vector<BuiltBinary>& binaries);

} // namespace kiln::rtc
