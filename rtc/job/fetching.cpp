#include "rtc/job/fetching.hpp"

#include "rtc/backend/log.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <charconv>

namespace kiln::rtc {

std::string id_of(const source::File* file) { return Digest::of(file->path).hex().substr(0, 16); }

std::optional<PiecedName> PiecedName::parse(std::string_view name) {
  const std::size_t slash = name.find('/');
  const std::size_t last = name.substr(0, slash).rfind('_');
  if (!name.starts_with(prefix) || slash == std::string_view::npos || last < prefix.size()) return std::nullopt;
  PiecedName parsed{.file = name.substr(prefix.size(), last - prefix.size()), .expansion = name.substr(slash + 1)};
  std::from_chars(name.data() + last + 1, name.data() + slash, parsed.line);
  return parsed;
}

void add_fetched(const Unit& unit, const Output& output, source::Fetched& fetched) {
  std::set<std::string> asked;
  for (const std::string* names : {&std::as_const(fetched.asked), &output.asked})
    for (const std::string_view name : split(*names, '\n')) asked.emplace(name);
  for (const Diagnostic& diagnostic : output.ok ? std::vector<Diagnostic>() : parse_log(output.log)) {
    const std::string name = missing_header(diagnostic.message);
    const std::optional<PiecedName> pieced = PiecedName::parse(name);
    // A name that a macro in one of the system's headers stands for.
    if (!pieced && unit.has_folders && name.find("..") == std::string::npos) asked.insert(name);
    // The compilers that read files would follow such a name out of the job's folder.
    if (!pieced || name.find("/../") != std::string::npos) continue;
    const auto file = std::ranges::find(unit.closure->files, pieced->file, id_of);
    const auto header = source::HeaderName::parse(replace_all(std::string(pieced->expansion), "\\\"", "\""));
    if (file == unit.closure->end() || !header) continue;
    const source::PiecedInclude include{(*file)->path, header->spelled(), name};
    if (std::ranges::count(fetched.pieced, include) == 0) fetched.pieced.push_back(include);
  }
  // A kernel's name may be pasted together, and the compiler need not say so. Then the source sees them all.
  if (!output.ok && unit.closure->outside.contains(source::wrapper_name(unit.view.settings.program())) &&
      unit.closure->pastes())
    fetched.sees_all_kernels = true;
  asked.erase("");
  fetched.asked = join({asked.begin(), asked.end()}, "\n");
}

std::string without_job_names(const std::string& message) {
  const std::string name = missing_header(message);
  const std::optional<PiecedName> pieced = PiecedName::parse(name);
  if (!pieced) return message;
  const std::string expansion = replace_all(std::string(pieced->expansion), "\\\"", "\"");
  return "this #include expands to " + expansion +
         (source::HeaderName::parse(expansion)
              ? ", and kiln follows no .. inside a name that macros piece together; add the folder to include_dirs"
              : ", which is no name in quotes or angle brackets");
}

} // namespace kiln::rtc
