#include "tests/support/support.hpp"

#include "src/support/library.hpp"
#include "src/support/process.hpp"
#include "src/support/text.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kiln::testing {

namespace fs = std::filesystem;

fs::path Scratch::write(const std::string& name, std::string_view text) const {
  write_file(path() / name, text);
  return path() / name;
}

std::string Scratch::read(const std::string& name) const { return read_file(path() / name).value(); }

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name), before_(environment(name)) {
  value == nullptr ? ::unsetenv(name) : ::setenv(name, value, 1);
}

ScopedVariable::~ScopedVariable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

fs::path bin_folder() { return executable_path().parent_path(); }

fs::path source_path(const std::string& relative) {
  // Upwards from the executable first, so that a checkout can move with its build.
  for (fs::path folder = bin_folder(); folder.has_relative_path(); folder = folder.parent_path())
    if (fs::exists(folder / "include/kiln/kiln.hpp")) return folder / relative;
  return fs::path(__FILE__).parent_path() / "../.." / relative;
}

fs::path find_program(const std::string& name) {
  const std::string folders = bin_folder().string() + ":" + environment("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':'))
    if (fs::is_regular_file(fs::path(folder) / name)) return fs::path(folder) / name;
  return {};
}

Ran run(std::vector<std::string> arguments, const std::map<std::string, std::string>& variables,
        const fs::path& directory) {
  if (const fs::path found = find_program(arguments.at(0)); !found.empty()) arguments[0] = found;
  Invocation command{.arguments = std::move(arguments), .directory = directory};
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (!variables.contains(std::string(split(*entry, '=').front()))) command.environment.emplace_back(*entry);
  for (const auto& [name, value] : variables) command.environment.push_back(name + "=" + value);

  const Scratch scratch;
  const Descriptor out(::open(scratch.write("out", "").c_str(), O_WRONLY | O_CLOEXEC));
  const Descriptor err(::open(scratch.write("err", "").c_str(), O_WRONLY | O_CLOEXEC));
  const int status = Child(command, {-1, out.get(), err.get()}).wait().value();
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), scratch.read("out"), scratch.read("err")};
}

} // namespace kiln::testing
