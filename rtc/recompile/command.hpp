#pragma once

#include "rtc/toolchain/workspace.hpp"

namespace kiln::rtc::recompile {

/// How the application's build compiled one source.
struct Command {
  enum class Kind : std::uint8_t { host, nvcc, hipcc };

  Kind kind = Kind::host;
  std::string compiler{};
  std::string host_compiler{}; ///< nvcc's, if the build named one.
  std::string folder{};        ///< In which it ran.
  std::string source{};
  Arguments flags{}; ///< Without those for the output and the targets.

  /// The compiler that built it if it is here, else the usual one. Throws UnavailableError.
  [[nodiscard]] Toolchain find_compiler() const;
  /// What makes it keep the IR for this target, and no other code. Nothing for an empty name.
  [[nodiscard]] Arguments flags_for(const std::string& target) const;
  /// A flag as this compiler hands it to the one that preprocesses.
  [[nodiscard]] std::string for_the_host(const std::string& flag) const {
    return kind == Kind::nvcc ? "-Xcompiler=" + flag : flag;
  }
};

void fields(auto& io, Command& c) { io(c.kind, c.compiler, c.host_compiler, c.folder, c.source, c.flags); }

} // namespace kiln::rtc::recompile
