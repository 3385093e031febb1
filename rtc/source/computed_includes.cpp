#include "rtc/source/computed_includes.hpp"

#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {

std::string id_of(const source::File* file) { return Digest::of(file->path).hex().substr(0, 16); }

std::optional<ComputedName> ComputedName::parse(std::string_view name) {
  const std::size_t slash = name.find('/');
  const std::size_t last = name.substr(0, slash).rfind('_');
  if (!name.starts_with(prefix) || slash == std::string_view::npos || last < prefix.size()) return std::nullopt;
  ComputedName parsed{.file = name.substr(prefix.size(), last - prefix.size()), .expansion = name.substr(slash + 1)};
  parsed.line = leading_number<decltype(parsed.line)>(name.substr(last + 1));
  return parsed;
}

void add_discovered(const Unit& unit, const std::string& newly_asked, const std::vector<std::string>& missing,
                    source::Discovered& discovered) {
  std::set<std::string> asked;
  for (const std::string* names : {&std::as_const(discovered.asked), &newly_asked})
    for (const std::string_view name : split(*names, '\n')) asked.emplace(name);
  for (const std::string& name : missing) {
    const std::optional<ComputedName> computed = ComputedName::parse(name);
    // A name that a macro in one of the system's headers stands for.
    if (!computed && unit.has_folders && name.find("..") == std::string::npos) asked.insert(name);
    // The compilers that read files would follow such a name out of the run's folder.
    if (!computed || name.find("/../") != std::string::npos) continue;
    const auto file = std::ranges::find(unit.closure->files, computed->file, id_of);
    const auto header = source::HeaderName::parse(replace_all(std::string(computed->expansion), "\\\"", "\""));
    if (file == unit.closure->end() || !header) continue;
    const source::ComputedInclude include{(*file)->path, header->spelled(), name};
    if (std::ranges::count(discovered.computed, include) == 0) discovered.computed.push_back(include);
  }
  asked.erase("");
  discovered.asked = join({asked.begin(), asked.end()}, "\n");
}

} // namespace kiln::rtc
