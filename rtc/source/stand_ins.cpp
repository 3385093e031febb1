#include "rtc/source/stand_ins.hpp"

#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {

StandIns stand_ins_for(const Unit& unit) {
  StandIns found;
  if (!unit.is_full()) return found;
  std::set<std::string_view> in_pragmas;
  std::set<std::string_view> optional; // The source can do without these.
  for (const source::File* file : *unit.closure) {
    for (const source::Directive& directive : file->scan.directives()) {
      if (!directive.tests() && directive.keyword != "pragma") continue;
      const source::Tokens words = source::tokenize(directive.rest);
      if (!directive.tests())
        in_pragmas.insert(words.begin(), words.end());
      else if (directive.keyword.ends_with("def") || std::ranges::count(words, "defined") != 0)
        optional.insert(words.begin(), words.end());
    }
  }

  std::set<std::string> declared;
  for (const emit::Macro& macro : unit.macros) {
    declared.insert(macro.name);
    if (in_pragmas.contains(macro.name) && std::ranges::all_of(macro.value, is_digit))
      found.declarations += fmt::format("__attribute__((unused)) constexpr int {} = {};\n", macro.name, macro.value);
  }
  for (const std::size_t index : unit.others) {
    for (params::Constant constant : unit.kernel(index).constants) {
      if (!unit.kernel(index).defines || !constant.value || optional.contains(constant.name) ||
          !declared.insert(constant.name).second)
        continue;
      if (!in_pragmas.contains(constant.name)) {
        found.macros.push_back({constant.name, "kiln_stand_in_" + constant.name});
        constant.name = found.macros.back().value;
      }
      found.declarations += emit::stand_in(constant);
    }
  }
  return found;
}

} // namespace kiln::rtc
