#pragma once

#include "rtc/build/runner.hpp"

// From IR to a binary, for the units whose kernels it holds.
namespace kiln::rtc {

/// Throws InputError if a kernel's `threads` do not fit the bound that its source declares.
[[nodiscard]] AssembleRequest assembly_of(const source::Tree& tree, const std::vector<const Unit*>& units, Ir ir);

/// Throws InputError unless the binary has each bound that is set.
void check_bounds_reached(const std::vector<const Unit*>& units, const Binary& binary);

/// Both, and the assembler between them.
[[nodiscard]] Binary assemble(const source::Tree& tree, const std::vector<const Unit*>& units, Ir ir, Runner& runner);

} // namespace kiln::rtc
