#pragma once

#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

/// Constants in place of macros. A full compiler sees the other binaries' kernels too, which may use constants of their
/// own, and nvcc expands no macro in `#pragma unroll`. To `#if` each stays as undefined as it is under `rtc`.
struct StandIns {
  std::string declarations{};
  /// From a constant's name to that of its stand-in, since a header may declare a `gamma` or an `index` too.
  std::vector<emit::Macro> macros{};
};

[[nodiscard]] StandIns stand_ins_for(const Unit& unit);

} // namespace kiln::rtc
