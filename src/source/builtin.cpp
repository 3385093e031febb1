#include "src/source/builtin.hpp"

#include "src/source/scan.hpp"

#include <algorithm>

namespace kiln::source {
namespace {

using Groups = std::array<std::string_view, 3>;

Groups groups_of(Backend backend, params::CompilerKind compiler) {
  if (compiler == params::CompilerKind::full) return {backend == Backend::cuda ? "nvcc" : "hipcc", "host", "all"};
  return {name_of(backend), backend == Backend::cpu ? "" : "gpu", "all"};
}

const BuiltinHeader* find_builtin(const Groups& groups, std::string_view name) {
  for (const std::string_view group : groups)
    for (const BuiltinHeader& header : builtin_headers())
      if (header.group == group && header.name == name) return &header;
  return nullptr;
}

} // namespace

BuiltinClosure::BuiltinClosure(Backend backend, params::CompilerKind compiler, std::set<std::string> names,
                               bool everything) {
  const Groups groups = groups_of(backend, compiler);
  for (const BuiltinHeader& header : builtin_headers())
    if (everything && std::ranges::count(groups, header.group) != 0 && !header.name.starts_with("kiln/"))
      names.emplace(header.name);
  while (!names.empty()) {
    const std::string name = names.extract(names.begin()).value();
    const BuiltinHeader* header = find_builtin(groups, name);
    if (header == nullptr) {
      outside.insert(name);
    } else if (headers.emplace(header->name, header->text).second) {
      const Scan scan(header->text);
      for (const Directive& directive : scan.directives())
        for (const HeaderName& included : directive.headers) names.insert(included.name);
    }
  }
}

} // namespace kiln::source
