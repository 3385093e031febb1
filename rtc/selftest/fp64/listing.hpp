#pragma once

#include <kiln/error.hpp>

#include <string_view>

namespace kiln::selftest {

/// The lines that an instruction comes from: its own, then each call that it was inlined at.
using Trace = std::vector<Location>;

/// What the rule `fp64` needs of a binary's assembly, the same for both vendors.
struct Listing {
  struct Instruction {
    std::string opcode{};
    Trace trace{};
    int line = 0; ///< In the assembly.
  };
  struct Call {
    std::string callee{};
    Trace trace{};
  };
  struct Function {
    std::string symbol{};
    bool entry = false;                 ///< Only PTX says so.
    std::vector<Instruction> doubles{}; ///< Those that compute in double precision; moving a double does not.
    std::vector<Call> calls{};          ///< A call through a pointer stands for all that it could reach.
  };

  std::string target{}; ///< Only PTX names it.
  std::vector<Function> functions{};
};

/// Throws InputError, placed in `name`, if the text is not PTX or is cut short.
[[nodiscard]] Listing scan_ptx(std::string_view text, const std::string& name);

/// Reads the disassembly that the HIP back end keeps with `CompileOptions::assembly`.
[[nodiscard]] Listing scan_amd(std::string_view text);

} // namespace kiln::selftest
