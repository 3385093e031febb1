#include "rtc/toolchain/scripts.hpp"

#include "rtc/toolchain/programs.hpp"
#include "src/support/digest.hpp"
#include "src/support/input.hpp"
#include "src/support/process.hpp"
#include "src/support/text.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <random>
#include <sstream>

namespace kiln::rtc {
namespace {

/// AMD's hipcc is a Perl script, whose inputs the key has.
bool is_site_script(const std::filesystem::path& program) {
  std::error_code ignored;
  return read_start(program, 2) == "#!" && !exists(real_path(program).parent_path() / "hipvars.pm", ignored);
}

bool reads_no_file(std::string_view command) {
  constexpr std::array harmless{"", "echo", "exit", "export", "printf", "set", "sleep", "touch"};
  std::istringstream words{std::string(command)};
  std::string word;
  while (words >> word && (word == "exec" || has(word, "="))) word.clear();
  if (std::ranges::count(harmless, word) != 0) return true;
  const std::filesystem::path program = word.starts_with('/') ? std::filesystem::path(word) : in_path(word);
  return has_any(program.filename().native(), {"nvcc", "hipcc", "gcc", "g++", "c++", "clang"}) && is_program(program) &&
         !is_site_script(program);
}

/// Only to spare the usual two-line wrapper a dry run at each start: whatever this does not know is asked.
bool is_self_contained(const std::filesystem::path& script) {
  constexpr std::size_t longest = 4096;
  const std::string text = read_start(script, longest);
  const std::vector<std::string_view> lines = split(text, '\n');
  if (text.size() == longest || !lines.front().ends_with("sh")) return false;
  return std::ranges::all_of(lines, [](std::string_view whole) {
    std::string line(trim(whole));
    if (line.starts_with('#')) return true;
    for (const char* plain : {"$@", "$*", ">&", "\"", "'"}) line = replace_all(std::move(line), plain, "");
    return !has_any(line,
                    {"$", "`", "<", "*", "?", "[", "(", "&", "|", "@", "PATH=", "-optf", "-file", "config", "specs"}) &&
           std::ranges::all_of(split(line, ';'), reads_no_file);
  });
}

std::vector<std::string> dry_run_of(const std::string& program, Backend language) {
  if (language == Backend::cuda) return {program, "--dryrun", "-cubin", "-x", "cu", "/dev/null"};
  std::vector<std::string> arguments{program, "-###", "-fsyntax-only"};
  if (language == Backend::hip)
    arguments.insert(arguments.end(), {"--cuda-device-only", "--offload-arch=gfx906", "-fuse-cuid=none"});
  arguments.insert(arguments.end(), {"-x", language == Backend::hip ? "hip" : "c++", "/dev/null"});
  return arguments;
}

} // namespace

std::string commands_of_script(const std::filesystem::path& program, Backend language, const Toolchain& toolchain) {
  if (!is_site_script(program) || is_self_contained(program)) return "";
  const TemporaryDirectory folder;
  Invocation command{.arguments = dry_run_of(program, language),
                     .environment = compiler_environment(),
                     .directory = real_path(folder.path()),
                     .own_group = true,
                     .time_limit = std::chrono::seconds(5)};
  command.set("TMPDIR=" + command.directory);
  std::ranges::copy(toolchain.environment, std::back_inserter(command.environment));
  const Finished finished = run(command);
  if (WIFSIGNALED(finished.status)) return std::to_string(std::random_device{}()); // With no answer, nothing may hit.

  // nvcc's temporary files are named after its process.
  constexpr std::string_view temporary = "tmpxft_";
  constexpr std::size_t digits = 8;
  std::string said = replace_all(finished.output, command.directory, "");
  for (std::size_t at = 0; (at = said.find(temporary, at)) != std::string::npos;)
    said.erase(at, temporary.size() + digits);
  return Digest::of(said).hex();
}

} // namespace kiln::rtc
