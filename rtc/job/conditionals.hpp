#pragma once

#include "rtc/plan/plan.hpp"

#include <functional>

// The preprocessor reads a parameter's name in an `#if` as 0, in silence. The text shows where that could happen,
// and a compile of its own shows where it does: there each such test is tried first with the name as `(1 / 0)`.
namespace kiln::rtc {

/// A test that may depend on a name that it must not.
struct Doubt {
  const source::File* file = nullptr;
  std::vector<const source::Directive*> chain{}; ///< From its `#if` up to itself.
  std::string name{};
  bool may_read = false; ///< Its value is no fault.
  bool may_ask = false;  ///< Nor is whether it is defined.
  Diagnostic fault{};
};

[[nodiscard]] std::vector<Doubt> doubts_in(const source::Tree& tree, const Unit& unit);

/// The lines to put before its `#if`. `text_of` gives a directive as the compiler gets it.
[[nodiscard]] std::string question_for(const Doubt& doubt, std::size_t index,
                                       const std::function<std::string(const source::Directive&)>& text_of);

/// The first that the log of that compile confirms; null if none.
[[nodiscard]] const Doubt* confirmed(const std::vector<Doubt>& doubts, std::string_view log);

} // namespace kiln::rtc
