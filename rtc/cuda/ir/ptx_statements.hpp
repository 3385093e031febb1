#pragma once

#include "rtc/cuda/ir/ptx.hpp"

namespace kiln::rtc::cuda {

/// An instruction or a directive in a function. All views are into its text.
struct Statement {
  bool is_guarded = false;
  int block = 0;             ///< Labels and branches end one.
  std::string_view opcode{}; ///< `ld.param.u32`, `.reg`
  std::vector<Ptx::Words> operands{};
  std::string_view end{}; ///< Its semicolon.
};

[[nodiscard]] std::vector<Statement> statements_in(std::string_view body);

/// How often a function's text gives each register a value. One that gets only one has it wherever it is read.
using Writes = std::unordered_map<std::string_view, int>;

[[nodiscard]] Writes writes_in(const std::vector<Statement>& statements);

} // namespace kiln::rtc::cuda
