#include "rtc/toolchain/inputs.hpp"

#include "src/source/system_headers.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace kiln::rtc {
namespace {

std::vector<std::string> words_of(std::string_view line) {
  std::istringstream stream{std::string(line)};
  std::vector<std::string> words;
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

bool is_compiler_proper(std::string_view line) {
  return line.starts_with(' ') &&
         (line.find("/cc1plus") != std::string::npos || line.find(" -cc1 ") != std::string::npos);
}

/// These come after the search list.
bool is_remark(std::string_view line) {
  constexpr std::array starts{
      "#$ ",     "# --error ",    "COLLECT_GCC_OPTIONS=", "COMPILER_PATH=",      "LIBRARY_PATH=",
      "GNU C++", "\tcompiled by", "GGC heuristics",       "Compiler executable", "GNU assembler"};
  return std::ranges::any_of(starts, [&](const char* start) { return line.starts_with(start); });
}

bool changed_since(const std::string& path, std::chrono::system_clock::time_point time) {
  struct stat status{};
  return ::stat(path.c_str(), &status) != 0 || status.st_ctim.tv_sec + 1 >= std::chrono::system_clock::to_time_t(time);
}

source::SystemHeaders all_system_headers(const SourceSet& source, std::vector<std::string> folders) {
  source::SystemHeaders headers(std::move(folders));
  headers.read_text(macros_in(source.codegen.options), true);
  for (const SourceFile& file : source.headers) headers.read_text(file.text, true);
  headers.read_text(source.text, true);
  return headers;
}

} // namespace

VerboseLog::VerboseLog(std::string_view log) {
  constexpr std::string_view missing = "ignoring nonexistent directory ";
  // A driver that stops early prints no search list.
  bool in_preamble = true;
  bool in_list = false;
  bool announced = false; // g++ lists its options before each command that it runs.
  for (const std::string_view line : split(log, '\n')) {
    const bool is_command = std::exchange(announced, line.starts_with("COLLECT_GCC_OPTIONS=")) && line.starts_with(' ');
    if (in_preamble && is_compiler_proper(line)) {
      command = words_of(line);
    } else if (in_preamble && line.starts_with(missing)) {
      const std::string_view folder = line.substr(missing.size() + 1, line.size() - missing.size() - 2);
      if (folder.starts_with('/')) missing_folders.emplace_back(folder);
    } else if (line.ends_with(" search starts here:") || line == "End of search list.") {
      in_list = in_preamble = line != "End of search list.";
    } else if (in_list) {
      if (line.starts_with(" /")) folders.emplace_back(line.substr(1, line.find_last_not_of('/')));
    } else if (!is_remark(line) &&
               (!in_preamble || line.find("error") != line.npos || line.find("warning") != line.npos ||
                line.find("fatal") != line.npos) &&
               !line.starts_with("Configured with")) {
      if (!line.empty() && !is_command) diagnostics.append(line).append("\n");
    }
  }
}

std::set<std::string> files_in_rule(std::string_view rule, const std::string& folder) {
  std::set<std::string> files;
  std::string file;
  const auto end_file = [&] {
    if (file.ends_with(':')) file.pop_back();
    if (!file.empty() && !file.starts_with('/') && !folder.empty()) file.insert(0, folder + '/');
    if (file.starts_with('/')) files.insert(file);
    file.clear();
  };
  for (const std::string_view line : split(rule, '\n')) {
    // A linker does not escape spaces, but it repeats each file on a line of its own, as a target.
    const bool is_one_name = line.ends_with(':');
    for (std::size_t at = 0; at < line.size(); ++at) {
      const std::string_view rest = line.substr(at);
      if (rest.starts_with("\\ ") || rest.starts_with("\\#") || rest.starts_with("$$"))
        file += line[++at];
      else if (rest == "\\" || (rest[0] == ' ' && !is_one_name))
        end_file();
      else
        file += rest[0];
    }
    end_file();
  }
  return files;
}

std::pair<Inputs, std::string> InputWatch::read(const VerboseLog& log, const std::optional<std::string>& rule,
                                                const std::vector<std::string>& askers) const {
  source::SystemHeaders headers(log.folders);
  std::set<std::string> read = files_in_rule(rule.value_or(""));
  // The source set's own headers come first in the search, so only the other names matter.
  std::set<std::string> own;
  for (const SourceFile& file : source_.headers) own.insert(file.name);
  headers.leave_out(std::move(own));
  const bool deep = !rule && source_.reports_asked;
  headers.read_text(macros_in(source_.codegen.options), deep);
  headers.read_text(source_.text, deep);
  for (const SourceFile& file : source_.headers) headers.read_text(file.text, deep);
  for (const std::string& file : read) headers.read_file(file);

  // One that has only just appeared may have been missed by the compiler, and the cache then stores nothing.
  for (const auto& [file, was_asked_about] : headers.found())
    if (!read.contains(file) && (was_asked_about || changed_since(file, start_))) read.insert(file);
  Inputs inputs{.headers = {read.begin(), read.end()}, .absent = {headers.absent().begin(), headers.absent().end()}};
  std::ranges::copy(log.missing_folders, std::back_inserter(inputs.absent));
  return {std::move(inputs), source_.reports_asked ? headers.asked(askers) : ""};
}

Inputs inputs_in(const SourceSet& source, std::vector<std::string> folders) {
  const source::SystemHeaders headers = all_system_headers(source, std::move(folders));
  Inputs inputs{.absent = {headers.absent().begin(), headers.absent().end()},
                .library = library_folders(source.codegen.toolchain)};
  for (const auto& [file, was_asked_about] : headers.found()) inputs.headers.push_back(file);
  return inputs;
}

std::string asked_in(const SourceSet& source, std::vector<std::string> folders) {
  return source.reports_asked ? all_system_headers(source, std::move(folders)).asked() : "";
}

std::string library_folders(const Toolchain& toolchain) { return ":" + join(toolchain.header_dirs, ":"); }

} // namespace kiln::rtc
