#pragma once

#include "rtc/plan/plan.hpp"
#include "rtc/toolchain/products.hpp"
#include "src/support/edits.hpp"

// A binary does without the kernels of its source that are in other binaries: they cost time, and under its macros or
// back end they may not compile. Such a body becomes the argument of an attribute that means nothing. The
// preprocessor still reads it, so its directives and macros have their effect on what follows. What has to be defined
// gets a stub. If the text misled kiln about braces or names, the compile fails, or a kernel turns out to be a stub.
namespace kiln::rtc {

[[nodiscard]] std::vector<Edit> leave_out_others(const Unit& unit, const source::File& file);
[[nodiscard]] bool can_leave_out_others(const Unit& unit);
/// Whether an entry, by some other name, may be a function that was left out.
[[nodiscard]] bool may_lack_a_kernel(const Unit& unit, const Ir& ir);
/// What has to come before the source.
[[nodiscard]] std::string pragmas_for_others(const Unit& unit);

} // namespace kiln::rtc
