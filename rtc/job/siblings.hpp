#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/job/edits.hpp"
#include "rtc/plan/plan.hpp"

// A binary does without the kernels of its source that are in other binaries: they cost time, and under its macros or
// back end they may not compile. Such a body becomes the argument of an attribute that means nothing. The
// preprocessor still reads it, so its directives and macros have their effect on what follows. If the text misled
// kiln about its braces or its name, the compile fails, and the next way is tried.
namespace kiln::rtc {

enum class Siblings {
  declared,
  kept,
  /// For when neither compiles. What has to be defined gets a body that traps, and a head or an `#if` in a body gets
  /// that kernel's own constants.
  stubbed,
};

/// In the order to try them.
[[nodiscard]] std::vector<Siblings> ways_for(const Unit& unit);
[[nodiscard]] std::vector<Edit> sibling_edits(const Unit& unit, const source::File& file, Siblings way);
/// Whether an entry, by some other name, may be a function that `stubbed` took for another binary's.
[[nodiscard]] bool may_run_a_stub(const Unit& unit, const Output& output);
/// What has to come before the source.
[[nodiscard]] std::string sibling_pragmas(const Unit& unit, Siblings way);

} // namespace kiln::rtc
