#include "tools/kiln/command.hpp"

#include "src/support/cores.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>
#include <kiln/version.hpp>

#include <CLI/CLI.hpp>

#include <iostream>
#include <map>

namespace kiln::cli {
namespace {

constexpr int usage_error = 2;

struct Entry {
  const char* name;
  const char* help;
  void (*define)(const Command&);
};

std::multimap<int, Entry>& registry() {
  static std::multimap<int, Entry> entries;
  return entries;
}

std::map<std::string, std::vector<std::string>*>& takers_of_the_rest() {
  static std::map<std::string, std::vector<std::string>*> by_command;
  return by_command;
}

CLI::Option* add(CLI::App& app, const std::string& name, Command::Variable variable, const std::string& help,
                 const std::string& value) {
  CLI::Option* option = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>)
          return app.add_flag(name, *target, help);
        else
          return app.add_option(name, *target, help);
      },
      variable);
  // Otherwise `--set a=1 P.json` would take the file for a second value.
  if (name.starts_with('-')) option->allow_extra_args(false);
  // With an unset variable, `cache clear --cache "$DIR"` would otherwise clear the default folder.
  if (name.starts_with('-') && !std::holds_alternative<bool*>(variable))
    option->check(
        [](const std::string& text) { return text.empty() || text.starts_with("--") ? "needs a value" : ""; });
  if (std::holds_alternative<std::uint64_t*>(variable))
    option->check([](const std::string& text) { return text.starts_with('-') ? "cannot be negative" : ""; });
  if (!value.empty()) option->type_name(value);
  return option;
}

int report_usage(const CLI::App& app, const CLI::ParseError& error, const std::string& first) {
  if (error.get_exit_code() == 0) return app.exit(error);
  std::string message = error.what();
  std::string command = "kiln";
  for (const CLI::App* at = &app; !at->get_subcommands().empty();) {
    at = at->get_subcommands().front();
    command += " " + at->get_name();
  }
  if (command == "kiln" && !first.empty() && !first.starts_with('-')) {
    std::vector<std::string> names;
    for (const auto& [order, entry] : registry()) names.emplace_back(entry.name);
    message = "there is no command '" + first + "'" + suggestion(first, names);
  }
  std::cerr << "error: " << message << "\nnote: `" << command << " --help` shows the usage\n";
  return usage_error;
}

int dispatch(int argc, const char* const* argv) {
  int code = 0;
  CLI::App app("Overrides, tunes and checks the launch bounds and constants of GPU kernels, with no rebuild.", "kiln");
  app.set_version_flag("--version", "kiln " + std::string(kiln::version()));
  const Command root(app, code);
  for (const auto& [order, entry] : registry()) entry.define(root.subcommand(entry.name, entry.help));
  if (const auto taker = takers_of_the_rest().find(argc > 1 ? argv[1] : ""); taker != takers_of_the_rest().end()) {
    const char* const* dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) taker->second->assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return report_usage(app, error, argc > 1 ? argv[1] : "");
  }
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("cannot write to standard output");
  return code;
}

} // namespace

void Command::option(const std::string& name, Variable variable, const std::string& help,
                     const std::string& value) const {
  add(*app_, name, variable, help, value);
}

void Command::required(const std::string& name, Variable variable, const std::string& help,
                       const std::string& value) const {
  add(*app_, name, variable, help, value)->required();
}

void Command::choice(const std::string& name, std::string& variable, const std::vector<std::string>& choices,
                     const std::string& help) const {
  add(*app_, name, &variable, help, "")->check(CLI::IsMember(choices));
}

void Command::after_dashes(std::vector<std::string>& words) const { takers_of_the_rest()[app_->get_name()] = &words; }

void Command::action(std::function<int()> run) const {
  app_->callback([run = std::move(run), code = exit_code_] { *code = run(); });
}

Command Command::subcommand(const std::string& name, const std::string& help) const {
  app_->require_subcommand(1);
  return {*app_->add_subcommand(name, help)->require_subcommand(0), *exit_code_};
}

Registration::Registration(int order, const char* name, const char* help, void (*define)(const Command&)) noexcept {
  registry().emplace(order, Entry{name, help, define});
}

int run(int argc, const char* const* argv) {
  try {
    return dispatch(argc, argv);
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return exit_code(error);
  } catch (const std::bad_alloc&) {
    std::cerr << "error: this input needs more memory than the limit of this process, " << (usable_memory() >> 20U)
              << " MiB\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

} // namespace kiln::cli
