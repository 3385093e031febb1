#pragma once

#include "rtc/toolchain/requests.hpp"
#include "src/support/process.hpp"

namespace kiln::rtc {

using Arguments = std::vector<std::string>;

inline void append(Arguments& to, const Arguments& more) { to.insert(to.end(), more.begin(), more.end()); }

/// All that a compiler that is a program gets.
[[nodiscard]] Arguments environment_of(const Toolchain& toolchain);

/// For a compiler to read: in place, with its folder made. Throws UnavailableError.
void write_compiler_input(const std::filesystem::path& path, std::string_view text);

/// One run's folder, for a compiler that is a program. That runs inside it, on relative names.
class Workspace {
public:
  explicit Workspace(const Toolchain& toolchain) : toolchain_(toolchain) {}

  /// Throws UnavailableError.
  void write(const std::string& name, std::string_view text) const;
  /// Throws CompileError if the compiler did not write it.
  [[nodiscard]] std::string read(const std::string& name) const;
  /// Whether it succeeded. Adds what it says to `log`. The first argument is the program.
  [[nodiscard]] bool run(Arguments arguments, std::string& log) const;
  /// The same for the toolchain's own.
  [[nodiscard]] bool run_compiler(Arguments arguments, std::string& log) const;

  /// With no link in it, as a program that asks for its working directory sees it.
  [[nodiscard]] std::string path() const;

private:
  const Toolchain& toolchain_;
  TemporaryDirectory folder_;
};

} // namespace kiln::rtc
