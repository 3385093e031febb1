#pragma once

#include "rtc/plan/plan.hpp"

#include <functional>

// The preprocessor reads a parameter's name in an `#if` as 0, in silence. The text shows where that could happen, and
// lines that go before each such test make the compile fail where it does.
namespace kiln::rtc {

/// A test that may depend on a name that it must not.
struct SuspectIf {
  enum class Fault {
    reads_or_asks, ///< For its value, or whether it is defined.
    reads,         ///< `#ifdef NAME` is legal.
    takes_as_set,  ///< It is a false bool, and the result differs from that with no such macro.
  };

  const source::File* file = nullptr;
  std::vector<const source::Directive*> chain{}; ///< From its `#if` up to itself.
  std::string name{};
  Fault fault = Fault::reads_or_asks;
  const params::Constant* constant = nullptr; ///< Null for a launch setting.
};

/// The file name that `#line` gives to the check of a suspect, followed by its index.
inline constexpr std::string_view suspect_file_prefix = "<kiln>/test/";

[[nodiscard]] std::vector<SuspectIf> suspects_in(const Unit& unit);

/// The lines to put before its `#if`. `text_of` gives a directive as the compiler gets it.
[[nodiscard]] std::string check_for(const SuspectIf& suspect, std::size_t index,
                                    const std::function<std::string(const source::Directive&)>& text_of);

} // namespace kiln::rtc
