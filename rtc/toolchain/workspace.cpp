#include "rtc/toolchain/workspace.hpp"

#include <fcntl.h>
#include <sys/wait.h>

namespace kiln::rtc {

Arguments environment_of(const Toolchain& toolchain) {
  Arguments own = toolchain.environment;
  // The drivers pass this name through a shell, where a relative one needs no quoting.
  own.emplace_back("TMPDIR=.");
  Arguments variables = compiler_environment();
  for (const std::string& variable : own)
    std::erase_if(variables,
                  [&](const std::string& old) { return old.starts_with(variable.substr(0, variable.find('=') + 1)); });
  append(variables, own);
  return variables;
}

void write_compiler_input(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (!file || !write_all(file.get(), text))
    throw UnavailableError("cannot write " + path.string() + ": " + errno_text(errno));
}

void Workspace::write(const std::string& name, std::string_view text) const {
  write_compiler_input(folder_.path() / name, text);
}

std::string Workspace::read(const std::string& name) const {
  std::optional<std::string> bytes = read_file(folder_.path() / name);
  if (!bytes) throw CompileError(toolchain_.path + " reported no error, but did not write " + name);
  return std::move(*bytes);
}

bool Workspace::run(Arguments arguments, std::string& log) const {
  const Arguments variables = environment_of(toolchain_);
  const std::string program = arguments.front();
  const Finished finished =
      kiln::run({.arguments = std::move(arguments), .environment = variables, .directory = folder_.path()});
  log += finished.output;
  if (WIFSIGNALED(finished.status) || (finished.status != 0 && finished.output.empty()))
    log += "error: " + program + " ended with " + describe_status(finished.status) + "\n";
  return finished.status == 0;
}

bool Workspace::run_compiler(Arguments arguments, std::string& log) const {
  arguments.insert(arguments.begin(), toolchain_.path);
  return run(std::move(arguments), log);
}

std::string Workspace::path() const { return std::filesystem::canonical(folder_.path()); }

} // namespace kiln::rtc
