#include "src/source/implicit.hpp"

#include "src/source/builtin.hpp"
#include "src/source/scan.hpp"

#include <algorithm>

namespace kiln::source {
namespace {

struct Table {
  Table() {
    constexpr std::array<std::string_view, 5> with_macros{"climits", "cmath", "cstdint", "cstdlib", implicit_header};
    for (const BuiltinHeader& header : builtin_headers()) {
      if (header.group != "gpu" || std::ranges::count(with_macros, header.name) == 0) continue;
      const Scan scan(header.text);
      for (const Directive& directive : scan.directives())
        if (const std::string_view macro = directive.macro();
            directive.keyword == "define" && !macro.starts_with("KILN_"))
          add({header.text.substr(header.text.find(macro, directive.begin), macro.size()), header.name});
    }
    add({"offsetof", "cstddef"});
    for (const char* type : {"uint", "ushort", "ulong", "ssize_t"}) add({type, implicit_header, false});
    for (const char* type : {"int8_t", "int16_t", "int32_t", "int64_t", "intptr_t", "uint8_t", "uint16_t", "uint32_t",
                             "uint64_t", "uintptr_t"})
      add({type, "cstdint", false});
  }

  void add(const ImplicitName& name) {
    set.add(name.name, names.size());
    names.push_back(name);
  }

  std::vector<ImplicitName> names;
  NameSet set;
};

} // namespace

std::vector<const ImplicitName*> implicit_names_in(std::string_view code) {
  static const Table table;
  const std::vector<std::size_t> ids = table.set.find_in(code);
  std::vector<const ImplicitName*> found(ids.size());
  std::ranges::transform(ids, found.begin(), [](std::size_t id) { return &table.names[id]; });
  return found;
}

} // namespace kiln::source
