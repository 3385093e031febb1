#pragma once

#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

/// Notes for a compiler's error that a key of the defaults file would end: a header that was not found, host code under
/// NVRTC or hiprtc, a name that another source defines. They start with the includes that lead to the error.
[[nodiscard]] std::vector<Note> what_to_set(const source::Tree& tree, const Unit& unit, const Diagnostic& error,
                                            const std::vector<std::string>& header_dirs);

} // namespace kiln::rtc
