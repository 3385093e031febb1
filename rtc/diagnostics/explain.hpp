#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

/// A unit's errors and warnings, at the user's files and with the values that bear on them.
/// A compile that failed has at least one error. `header_dirs` are the compiler's.
[[nodiscard]] std::vector<Diagnostic> explain_output(const source::Tree& tree, const Unit& unit, const Output& output,
                                                     const std::vector<std::string>& header_dirs);

/// Adds `more` to `all`; what is there already only gains the kernels.
void merge_diagnostics(std::vector<Diagnostic>& all, std::vector<Diagnostic> more);

} // namespace kiln::rtc
