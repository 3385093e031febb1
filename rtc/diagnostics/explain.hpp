#pragma once

#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

/// A failed run's errors and warnings, at the user's files and with the values that bear on them. There is at least
/// one error. `header_dirs` are the compiler's.
[[nodiscard]] std::vector<Diagnostic> explain_failure(const source::Tree& tree, const Unit& unit, std::string_view said,
                                                      const std::vector<std::string>& header_dirs);
/// The same for a run that succeeded.
[[nodiscard]] std::vector<Diagnostic> explain_warnings(const source::Tree& tree, const Unit& unit,
                                                       std::string_view log);

/// Adds `more` to `all`; what is there already only gains the kernels.
void merge_diagnostics(std::vector<Diagnostic>& all, std::vector<Diagnostic> more);

} // namespace kiln::rtc
