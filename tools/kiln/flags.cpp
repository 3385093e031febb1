#include "tools/kiln/flags.hpp"

#include "src/params/uses.hpp"
#include "src/source/destination.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/application.hpp"

#include <kiln/runtime.hpp>

#include <algorithm>
#include <iostream>

namespace kiln::cli {
namespace {

Target native_target() {
  try {
    return Device::gpu().target();
  } catch (const UnavailableError& error) {
    Diagnostic diagnostic = error.diagnostic();
    diagnostic.notes.push_back({.message = "with no GPU, name a target: --target sm_90, --target cpu"});
    throw UnavailableError(diagnostic);
  }
}

} // namespace

void Flags::declare_values(const Command& command) {
  command.option("--target", &targets,
                 "sm_90, gfx90a, cpu... or native, the detected GPU (default: native, but a self-test and an "
                 "application have their own)",
                 "T");
  command.option("--device-name", &device_name, "The name that `device:` selectors match", "NAME");
  command.option("--config", &configs, "An override file; later ones win", "FILE");
  command.option("--set", &assignments, "One value, applied after the files", "NAME=VALUE");
  command.option("--json", &json, "Print JSON, and nothing else, on standard output");
}

void Flags::declare(const Command& command) {
  declare_values(command);
  declare_compiler(command);
  command.option("--explain-misses", &explain_misses, "Say why each kernel was not in the cache");
  command.option("--debug-info", &debug_info, "Add line tables that name your files, for profilers and debuggers");
  command.option("--from-bundle", &bundles, "Take binaries from this bundle where it has them (not for selftest)",
                 "FILE");
}

void Flags::declare_compiler(const Command& command) {
  command.option("--cache", &cache, "The cache folder", "DIR");
  command.option("--no-cache", &no_cache, "Neither read nor write the cache");
  command.option("--jobs", &jobs, "Compile workers (default: the usable cores)", "N");
  command.option("--time-limit", &time_limit, "For compiling one binary (default: 600)", "SECONDS");
}

void Flags::declare_program(const Command& command, bool takes_an_application) {
  if (takes_an_application)
    command.required("program", &program, "The defaults file, or a compiled application", "P.json|APP");
  else
    command.required("program", &program, "The defaults file", "P.json");
}

void Flags::declare_uses(const Command& command) {
  command.option("--uses", &uses, "Lines of -I, -isystem and -D to add, as kiln_add_program writes for USES", "FILE");
}

Program Flags::read_program() const {
  if (is_compiled(program))
    throw InputError(Diagnostic{.where = {program},
                                .message = "this command needs a defaults file with sources, and no compiled file"});
  return params::read_program(program, uses);
}

std::vector<std::filesystem::path> Flags::input_files(const Program* defaults) const {
  std::vector<std::filesystem::path> files{program, uses};
  files.insert(files.end(), configs.begin(), configs.end());
  files.insert(files.end(), bundles.begin(), bundles.end());
  if (defaults != nullptr) std::ranges::move(files_of(*defaults), std::back_inserter(files));
  return files;
}

void Flags::declare_with_program(const Command& command) {
  declare_program(command, true);
  declare_uses(command);
  declare(command);
}

void Flags::declare_without_compiler(const Command& command, bool takes_an_application) {
  declare_program(command, takes_an_application);
  declare_uses(command);
  declare_values(command);
  // A script may pass the same flags to every command.
  const std::string idle = "No effect: this command compiles nothing";
  command.option("--cache", &cache, idle, "DIR");
  command.option("--no-cache", &no_cache, idle);
  command.option("--jobs", &jobs, idle, "N");
}

std::vector<Target> Flags::all_targets() const {
  std::vector<Target> all;
  for (const std::string& spelling : targets.empty() ? std::vector<std::string>{"native"} : targets) {
    Target target = lower_case(spelling) == "native" ? native_target() : Target(spelling);
    if (!device_name.empty()) target = target.with_device_name(device_name);
    if (std::ranges::count(all, target) == 0) all.push_back(target);
  }
  return all;
}

Target Flags::one_target() const {
  if (targets.size() > 1) throw InputError("this command takes one --target, not " + join(targets, ", "));
  return all_targets().front();
}

Settings Flags::settings(const Program& defaults, const Target& target) const {
  Settings result(defaults, target);
  for (const std::string& file : configs) result.apply_file(file);
  for (const std::string& assignment : assignments) result.apply_assignment(assignment);
  return result;
}

CompileOptions Flags::compile_options() const {
  constexpr double longest_seconds = 1e9;
  if (jobs < 0) throw InputError("--jobs cannot be negative");
  if (!(time_limit > 0) || time_limit > longest_seconds)
    throw InputError("--time-limit takes a number of seconds above 0");
  return {.jobs = jobs,
          .time_limit = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(time_limit)),
          .cache = {.enabled = !no_cache, .directory = cache, .explain_misses = explain_misses},
          .bundles = {bundles.begin(), bundles.end()},
          .on_notice = print,
          .debug_info = debug_info};
}

void print(const Diagnostic& diagnostic) { std::cerr << diagnostic.text() << '\n'; }

} // namespace kiln::cli
