#pragma once

#include "rtc/cuda/ir/ptx.hpp"

namespace kiln::rtc::cuda {

/// An instruction or a directive in a function. All views are into its text.
struct Statement {
  bool is_guarded = false;
  std::string_view opcode{}; ///< `ld.param.u32`, `.reg`
  std::vector<Ptx::Words> operands{};
  std::string_view end{}; ///< Its semicolon.
};

[[nodiscard]] std::vector<Statement> statements_in(std::string_view body);

} // namespace kiln::rtc::cuda
