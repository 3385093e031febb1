#include "src/source/implicit.hpp"

#include "src/source/builtin.hpp"
#include "src/source/scan.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::source {
namespace {

struct Table {
  Table() {
    constexpr std::array<std::string_view, 5> with_macros{"climits", "cmath", "cstdint", "cstdlib", implicit_header};
    for (const BuiltinHeader& header : builtin_headers()) {
      if ((header.group != "gpu" && header.group != "all") || std::ranges::count(with_macros, header.name) == 0)
        continue;
      const Scan scan(header.text);
      for (const Directive& directive : scan.directives()) {
        constexpr std::string_view gives = "KILN_GIVES_";
        const std::string_view word = directive.keyword == "ifdef" ? trim(directive.rest) : directive.macro();
        const auto kept = [&] { return header.text.substr(header.text.find(word, directive.begin), word.size()); };
        if (directive.keyword == "define" && !word.starts_with("KILN_")) add({kept(), header.name});
        if (directive.keyword == "ifdef" && word.starts_with(gives))
          add({kept().substr(gives.size()), header.name, false});
      }
    }
    add({"offsetof", "cstddef"});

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
