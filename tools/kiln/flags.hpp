#pragma once

#include "tools/kiln/command.hpp"

#include <kiln/options.hpp>
#include <kiln/settings.hpp>

namespace kiln::cli {

/// The flags that commands share.
struct Flags {
  std::string program{};
  std::string uses{};
  std::vector<std::string> targets{};
  std::string device_name{};
  std::vector<std::string> configs{};
  std::vector<std::string> assignments{};
  std::string cache{};
  bool no_cache = false;
  bool explain_misses = false;
  bool debug_info = false;
  std::vector<std::string> bundles{};
  int jobs = 0;
  double time_limit = std::chrono::duration<double>(CompileOptions().time_limit).count();
  bool json = false;

  void declare(const Command& command);
  void declare_compiler(const Command& command);
  void declare_uses(const Command& command);
  /// Those, and the defaults file as the first argument.
  void declare_with_program(const Command& command);
  /// The same for a command that compiles nothing.
  void declare_without_compiler(const Command& command, bool takes_an_application = false);
  void declare_program(const Command& command, bool takes_an_application);

  /// With `--uses` applied.
  [[nodiscard]] Program read_program() const;
  /// The files that these flags name, which no output may replace; with a program, its sources too.
  [[nodiscard]] std::vector<std::filesystem::path> input_files(const Program* defaults) const;
  /// The targets given, each once; `native` if there are none.
  [[nodiscard]] std::vector<Target> all_targets() const;
  /// Throws InputError if several were given.
  [[nodiscard]] Target one_target() const;
  /// With `--config` and `--set` applied.
  [[nodiscard]] Settings settings(const Program& defaults, const Target& target) const;
  /// Notices go to standard error.
  [[nodiscard]] CompileOptions compile_options() const;

private:
  void declare_values(const Command& command);
};

/// On standard error.
void print(const Diagnostic& diagnostic);

} // namespace kiln::cli
