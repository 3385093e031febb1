#pragma once

#include "rtc/headers/cpu/kiln/cpu/abi.hpp"

#include <string>

// What the CPU back end's compiler and driver agree on, beyond the structs of abi.hpp.
namespace kiln::rtc::cpu {

namespace abi = kiln::cpu;

/// The section that holds a binary's `abi::Stamp`.
constexpr const char* stamp_section = "kiln.stamp";

/// The x86-64 level, 1 to 3, that this processor has; 0 on other processors. Binaries are made for a level
/// and not for a model, so that the nodes of a cluster share them.
[[nodiscard]] int instruction_level();
/// As `-march` takes it; empty for level 0.
[[nodiscard]] std::string instruction_set(int level);

/// Linked sources may each have a `static` variable of one name. This tells them apart, in the order of the symbols.
[[nodiscard]] std::string copy_name(std::string_view symbol, int copy);

/// The most dynamic shared memory that a launch can have.
[[nodiscard]] std::size_t max_shared_bytes();

} // namespace kiln::rtc::cpu
