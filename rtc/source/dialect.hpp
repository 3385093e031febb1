#pragma once

#include "rtc/plan/plan.hpp"

#include <map>

namespace kiln::rtc {

/// What NVRTC, hiprtc or the host's compiler is given, so that a source means to it what it means to nvcc or hipcc.
/// A source that compiles in two dialects means the same in both.
enum class Dialect : std::uint8_t {
  standard,     ///< What nvcc or hipcc gives with no `#include`.
  full_library, ///< And the standard names that only libcu++ or libstdc++ has.
  bare,         ///< Without the declarations that a source written for NVRTC makes itself, such as `uint64_t`.
};

/// In the order to try them, after any failure.
[[nodiscard]] std::vector<Dialect> dialects_for(const Unit& unit);

struct Prelude {
  std::string text;                 ///< Goes before the source. It holds no setting's value, so it can be precompiled.
  std::vector<std::string> options; ///< The given ones, with what the dialect adds or changes.
  bool has_full_library = false;
  std::map<std::string_view, std::string_view> headers; ///< The built-in ones that `text` leads to.
};

[[nodiscard]] Prelude prelude_for(const Unit& unit, Dialect dialect, std::vector<std::string> options);

/// Whether the prelude may define this macro.
[[nodiscard]] bool is_implicit_macro(const Unit& unit, std::string_view name);

} // namespace kiln::rtc
