#pragma once

#include "rtc/toolchain/requests.hpp"

namespace kiln::rtc::cuda {

/// What a kernel and the functions that it calls can do, beside what they do to the memory of its arguments.
struct Effects {
  struct Variable {
    std::string symbol{};
    bool is_writable = false;
  };

  std::vector<Variable> variables{};
  std::string lasting{};    ///< One that restoring the memory would not undo, as in "it prints". Empty if it has none.
  bool polls = false;       ///< It reads memory as code does that waits for another's write.
  bool has_atomics = false; ///< With a result, by which one block may wait for another.
  bool may_round_otherwise = false; ///< It has `loosely_fused_products`.
};

[[nodiscard]] Effects effects_of(const std::vector<ModuleUnit>& units, const std::string& kernel);

void fields(auto& io, Effects::Variable& v) { io(v.symbol, v.is_writable); }

} // namespace kiln::rtc::cuda
