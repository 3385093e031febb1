#pragma once

#include "rtc/plan/plan.hpp"
#include "rtc/toolchain/toolchain.hpp"

namespace kiln::rtc {

[[nodiscard]] std::vector<KeyField> launches_in(const emit::View& view);
/// Bundles match on its digest, so the same program must give the same fields in every release.
/// tests/compatibility holds it to that. A new field may appear only for a program that uses something new.
[[nodiscard]] CacheKey key_of(const Unit& unit, const std::vector<KeyField>& launches, bool assembly);
/// Of the binary that the PTX of these units gives with their late bounds.
[[nodiscard]] CacheKey bounded_key(const CacheKey& front, const std::vector<const Unit*>& units);

// How the names of some fields start, as bundles have them. A path or a kernel's name follows.
inline constexpr std::string_view file_field = "file ";
inline constexpr std::string_view other_kernel_field = "sibling ";
inline constexpr std::string_view launch_field = "launch ";

[[nodiscard]] std::vector<std::string> names_after(std::string_view kind, const std::vector<KeyField>& fields);

[[nodiscard]] bool names_host_compiler(std::string_view option);

/// Whether a header that the unit names, and does not have, is in the toolchain's folders.
[[nodiscard]] bool reads_toolkit(const std::set<std::string>& outside, const Toolchain& toolchain);

} // namespace kiln::rtc
