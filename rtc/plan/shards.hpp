#pragma once

#include "src/source/tree.hpp"

namespace kiln::rtc {

/// Fixed, not taken from the core count: the same settings must give the same binaries on every machine.
inline constexpr std::size_t fewest_kernels_to_split = 16;

/// Shards of about equal size for a source of many kernels, so that it keeps several workers busy. Their symbols show
/// whether that was right; the text only saves the attempt where it looks slow or in vain.
[[nodiscard]] std::vector<std::vector<std::size_t>> shard(const params::Resolved& resolved,
                                                          const source::Closure& closure,
                                                          const std::vector<std::size_t>& kernels, bool has_libraries);

/// False only if no `static` of the program's can be that of a writable local variable.
[[nodiscard]] bool may_have_static_locals(const source::Closure& closure, bool has_libraries);

} // namespace kiln::rtc
