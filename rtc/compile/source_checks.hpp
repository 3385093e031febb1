#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/compile/plan.hpp"

// Faults in a source that its compiler would accept in silence, or report badly.
namespace kiln::rtc {

/// Throws InputError for a use of a constant that is not set.
void check_constants_are_set(const source::Tree& tree, const Unit& unit);

/// The fault, if the unit is one of several binaries whose kernels would have to share a variable that they write.
[[nodiscard]] std::optional<Diagnostic> split_state(const source::Tree& tree, const Unit& unit, const Output& output);

/// Drops what NVRTC lists as variables though nobody can write it: the wrapper's, libraries' and const ones.
void drop_constants(const std::vector<const Unit*>& units, std::vector<OutputVariable>& variables);

[[nodiscard]] Diagnostic not_set(const params::Constant& constant, const Location& use);

/// Why a compile of these settings would not give this kernel.
[[nodiscard]] Diagnostic why_not_built(const Settings& settings, std::string_view kernel);

} // namespace kiln::rtc
