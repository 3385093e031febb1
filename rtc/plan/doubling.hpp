#pragma once

#include "rtc/plan/built_binary.hpp"

// Each binary of a source has its own copy of the source's variables and functions. What the compiler made of its
// kernels shows whether that could matter.
namespace kiln::rtc {

/// Whether a shard of a source may be a binary of its own, whatever the other shards do.
[[nodiscard]] bool stands_alone(const Output& output);

/// Whether the binary uses what `use` is about.
[[nodiscard]] bool shares(const Output& output, const Use& use);

/// Takes out the binaries of one source that would have to share something, and gives the faults. In the others, a
/// variable that kernels write is left only in the binary that uses it.
[[nodiscard]] std::vector<Diagnostic> refuse_doubling(const source::Tree& tree, std::vector<BuiltBinary>& binaries);

/// False only if no `static` of the program's can be that of a local variable, and it uses no library.
[[nodiscard]] bool may_have_static_locals(const Unit& unit);

} // namespace kiln::rtc
