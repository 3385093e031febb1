#pragma once

#include "rtc/recompile/record.hpp"
#include "tools/launcher/line.hpp"

// What a source's own compiler says of it, before it is compiled.
namespace kiln::launcher {

using rtc::recompile::Command;
using rtc::recompile::Record;

/// Thrown where the compiler refuses the source or its flags. The real compile will say why.
struct Rejection {
  std::string log;
};

struct Targets {
  Command::Kind kind = Command::Kind::host;
  std::vector<Target> all{};
  std::string architectures{}; ///< nvcc's list.
  Arguments for_their_ir{};    ///< The flags that the line lacks to keep it.
  Arguments dry_run{};
  std::string steps{}; ///< What that printed.
};

[[nodiscard]] Targets targets_of(const Line& line, const std::string& source);
/// Throws InputError if a variable gives the compiler a flag that the command does not have.
void refuse_hidden_flags(const Command& command, const Targets& targets);

struct Headers {
  std::set<std::string> own{};       ///< With the source. All are absolute.
  std::set<std::string> compilers{}; ///< Those that come with the compiler or the system.
  std::vector<std::string> folders{};
};

/// All that it reads for the host and for each target.
[[nodiscard]] Headers headers_of(const Command& command, const std::vector<Target>& targets);

/// What the preprocessor makes of it, with each `#define` and `#undef` kept.
[[nodiscard]] std::string preprocessed(const Command& command, const std::vector<Target>& targets);

} // namespace kiln::launcher
