#pragma once

#include "rtc/backend/job.hpp"

// What PTX does with variables and with functions' addresses. It does not show which variables are const.
namespace kiln::rtc::cuda {

/// As `Output::uses`.
[[nodiscard]] std::vector<Use> uses_in(std::string_view ptx, const std::vector<std::string>& kernels, bool is_object);
[[nodiscard]] std::vector<Use> static_locals_in(std::string_view ptx, const std::vector<std::string>& kernels);

/// As `Output::state`: what other objects can write, what this one may write, and functions whose address it takes.
[[nodiscard]] std::vector<std::string> state_in(std::string_view ptx);

/// Sets `is_mutable` for each of the variables, and for a link `written`.
void note_accesses(std::string_view ptx, bool is_linked, std::vector<OutputVariable>& variables);

} // namespace kiln::rtc::cuda
