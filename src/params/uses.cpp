#include "src/params/uses.hpp"

#include "src/json/encoding.hpp"
#include "src/params/defaults.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"

#include <set>

namespace kiln::params {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> value_after(std::string_view flag, std::string_view line) {
  return line.starts_with(flag) ? std::optional(std::string(trim(line.substr(flag.size())))) : std::nullopt;
}

/// With the program's own folders made relative to it, so that no key depends on where the checkout lies.
std::string anchored(std::string_view uses, const fs::path& file, const fs::path& folder) {
  const auto folder_after = [&](std::string_view flag, std::string_view line) {
    const std::string value = value_after(flag, trim(line)).value_or("");
    std::error_code ignored;
    return value.empty() ? fs::path() : fs::weakly_canonical(fs::absolute(file.parent_path() / value / "."), ignored);
  };
  std::string text;
  std::set<fs::path> system;
  for (const std::string_view line : split(uses, '\n'))
    if (const fs::path named = folder_after("-isystem", line); !named.empty() && system.insert(named).second)
      text += "-isystem " + named.string() + '\n';
  for (const std::string_view line : split(uses, '\n')) {
    const fs::path own = folder_after("-I", line);
    // As with a compiler, a folder that is both is the system's.
    if (!own.empty() && !system.contains(own)) text += "-I " + fs::proximate(own, folder).string() + '\n';
    if (own.empty() && !trim(line).starts_with("-isystem")) text.append(line).append("\n");
  }
  return text;
}

} // namespace

void apply_uses(std::string_view uses, ProgramData& program) {
  Sources& sources = program.sources;
  sources.uses = uses;
  std::vector<std::string> macros;
  const auto add = [](std::vector<std::string>& list, const std::string& item) {
    if (!item.empty() && std::ranges::count(list, item) == 0) list.push_back(item);
  };
  for (std::string_view line : split(uses, '\n')) {
    line = trim(line);
    if (const auto own = value_after("-I", line))
      add(sources.include_dirs, *own);
    else if (const auto system = value_after("-isystem", line))
      add(sources.system_include_dirs, *system);
    else if (const auto macro = value_after("-D", line))
      add(macros, macro->empty() ? "" : "-D" + *macro);
    else if (!line.empty())
      refuse({}, "", "--uses takes lines of -I, -isystem and -D, not " + quote(line));
  }
  for (std::vector<std::string>& options : program.options)
    options.insert(options.begin(), macros.begin(), macros.end());
}

Program read_program(const fs::path& defaults, const fs::path& uses) {
  if (uses.empty()) return Program::from_file(defaults);
  const std::string lines = decode_text(read_text_file(uses, "file of flags"), uses).text;
  const fs::path folder = fs::absolute(defaults).parent_path();
  return detail::Access::make<Program>(read_defaults(read_text_file(defaults, "defaults file"),
                                                     {.defaults = defaults, .folder = folder},
                                                     anchored(replace_all(lines, "\r", "\n"), uses, folder)));
}

} // namespace kiln::params
