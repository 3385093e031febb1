#pragma once

#include "src/params/application.hpp"
#include "tools/kiln/flags.hpp"

#include <functional>

namespace kiln::cli {

/// What a command is to work on: a program, and its values.
struct Subject {
  Program program;
  /// With `--config` and `--set` applied.
  std::function<Settings(const Target&)> settings;
  /// Null unless it is a compiled application.
  const params::Application* application = nullptr;
};

/// The first argument: a defaults file, a compiled file, or a defaults file that names one. Throws InputError.
[[nodiscard]] Subject open_subject(const Flags& flags);

/// Whether it is an executable, a shared library or an object.
[[nodiscard]] bool is_compiled(const std::string& file);

/// Prints the defaults file of the compiled application that `flags.program` names.
void print_defaults(const Flags& flags, const std::string& name);

} // namespace kiln::cli
