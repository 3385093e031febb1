#include "rtc/plan/hidden_constants.hpp"

#include "rtc/plan/plan.hpp"
#include "src/source/lexer.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

Diagnostic hidden_by_macro(const Location& where, const std::string& macro, const params::Constant& constant) {
  return {.level = Level::warning,
          .where = where,
          .message = macro + " hides the constant " + constant.key + ", so setting that has no effect here",
          .key = constant.key,
          .notes = {{constant.declared, "to have the constant as a macro, remove that one and add \"defines\": true"}}};
}

} // namespace

HiddenConstants::HiddenConstants(const params::Resolved& resolved) {
  for (const params::Constant& constant : resolved.constants) names_.insert(constant.name);
  for (const params::Kernel& kernel : resolved.kernels)
    for (const params::Constant& constant : kernel.constants) names_.insert(constant.name);
}

const std::vector<const source::Directive*>& HiddenConstants::definitions_in(const source::File& file) {
  const auto [known, is_new] = definitions_.try_emplace(&file);
  if (!is_new) return known->second;
  for (const source::Directive& directive : file.scan.directives()) {
    const std::string_view name = directive.macro();
    if (directive.keyword != "define" || !names_.contains(name)) continue;
    // Neither `#define N(x) x` nor `#define N P::N` hides it.
    const std::string_view value = std::string_view(directive.rest).substr(name.size());
    if (!value.starts_with('(') && std::ranges::count(source::tokenize(value), name) == 0)
      known->second.push_back(&directive);
  }
  return known->second;
}

std::vector<Diagnostic> HiddenConstants::warnings_for(const source::Tree& tree, const Unit& unit) {
  std::vector<Diagnostic> warnings;
  if (unit.first().defines) return warnings;
  for (const auto& [macro, value] : unit.closure->options.macros)
    if (const params::Constant* constant = unit.own_constant(macro))
      warnings.push_back(hidden_by_macro(unit.first().declared, "the option -D" + macro, *constant));
  for (const source::File* file : *unit.closure)
    for (const source::Directive* directive : definitions_in(*file))
      if (const params::Constant* constant = unit.own_constant(directive->macro()))
        warnings.push_back(hidden_by_macro(tree.locate(*file, directive->begin), "this macro", *constant));
  return warnings;
}

} // namespace kiln::rtc
