#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace CLI {
class App;
}

namespace kiln::cli {

/// Declares one subcommand's flags. It keeps CLI11, which is slow to compile, in one file.
class Command {
public:
  /// A bool is a flag, and a vector a repeatable option. A name without dashes is a positional argument.
  using Variable = std::variant<bool*, int*, std::uint64_t*, double*, std::string*, std::vector<std::string>*>;

  Command(CLI::App& app, int& exit_code) : app_(&app), exit_code_(&exit_code) {}

  /// `value` stands for the option's value in the help: "FILE".
  void option(const std::string& name, Variable variable, const std::string& help, const std::string& value = "") const;
  void required(const std::string& name, Variable variable, const std::string& help,
                const std::string& value = "") const;
  void choice(const std::string& name, std::string& variable, const std::vector<std::string>& choices,
              const std::string& help) const;
  /// For a command of the first level: takes all the words after `--`, which would else be positional arguments.
  void after_dashes(std::vector<std::string>& words) const;
  /// What to do once the flags are read. It returns the exit code; an exception is printed and gives its own.
  void action(std::function<int()> run) const;
  /// One of a command's subcommands must be given.
  [[nodiscard]] Command subcommand(const std::string& name, const std::string& help) const;

private:
  CLI::App* app_;
  int* exit_code_;
};

/// One at namespace scope adds a subcommand to `kiln`. The help lists them by `order`.
struct Registration {
  Registration(int order, const char* name, const char* help, void (*define)(const Command&)) noexcept;
};

int run(int argc, const char* const* argv);

} // namespace kiln::cli
