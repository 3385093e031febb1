#include "rtc/compile/siblings.hpp"

#include "src/source/lexer.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Function;

/// Null if it seems to be no other binary's kernel.
const params::Kernel* sibling_for(const Unit& unit, const Function& function) {
  const bool by_macro = !function.is_kernel && function.head.starts_with(function.name);
  const source::Tokens names = by_macro ? source::tokenize(function.head) : source::Tokens{function.name};
  const auto has_name = [&](std::size_t index) {
    return std::ranges::count(names, source::unqualified(unit.kernel(index).entry)) != 0;
  };
  const auto has_scope = [&](std::size_t index) {
    const std::string_view entry = unit.kernel(index).entry;
    const std::string_view scope(entry.data(), source::unqualified(entry).data());
    return has_name(index) && scope.substr(scope.starts_with("::") ? 2 : 0) == function.scope;
  };
  auto sibling = std::ranges::find_if(unit.siblings, has_scope);
  if (sibling == unit.siblings.end() && std::ranges::none_of(unit.kernels, has_name))
    sibling = std::ranges::find_if(unit.siblings, has_name);
  if (sibling == unit.siblings.end() || std::ranges::any_of(unit.kernels, has_scope) ||
      !(function.is_kernel || unit.closure->has_macro_for(function.head, "__global__")))
    return nullptr;
  return &unit.kernel(*sibling);
}

std::string with_values(const std::string& test, const std::vector<emit::Macro>& macros) {
  std::vector<Edit> edits;
  const source::Tokens words = source::tokenize(test);
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "defined") at += at + 1 < words.size() && words[at + 1] == "(" ? 3 : 2;
    const auto macro = at < words.size() ? std::ranges::find(macros, words[at], &emit::Macro::name) : macros.end();
    if (macro == macros.end()) continue;
    const auto begin = static_cast<std::size_t>(words[at].data() - test.data());
    edits.push_back({begin, begin + words[at].size(), macro->value});
  }
  const std::string text = apply_edits(test, std::move(edits));
  return text.substr(0, text.find('\n'));
}

void leave_out(const Unit& unit, const source::File& file, const Function& function, const params::Kernel& kernel,
               Siblings way, std::vector<Edit>& edits) {
  // Only an undefined function shows a mistake about which one it is, so one that has an own kernel's name stays so.
  const auto has_name = [&](std::size_t index) {
    return source::unqualified(unit.kernel(index).entry) == function.name;
  };
  const bool is_stub = way == Siblings::stubbed && (function.is_template || function.is_qualified) &&
                       std::ranges::none_of(unit.kernels, has_name);
  const std::string stub =
      unit.view.settings.target().backend() == Backend::cuda ? "{ __trap(); }" : "{ __builtin_trap(); }";
  for (const std::size_t at : function.opens)
    edits.push_back({at, at + 1, (is_stub ? stub : ";") + " namespace kiln_left_out { [[kiln_other::kiln_body("});
  for (const std::size_t at : function.closes) edits.push_back({at, at + 1, ")]]; }"});

  for (const source::Directive& directive : file.scan.directives()) {
    if (directive.begin < function.opens.front() || directive.begin > function.closes.back()) continue;
    if (directive.keyword == "error" || directive.keyword == "warning")
      edits.push_back({directive.begin, directive.end, ""});
    if (way == Siblings::stubbed && kernel.defines && directive.headers.empty() &&
        (directive.keyword == "if" || directive.keyword == "elif"))
      edits.push_back(
          {directive.begin, directive.end,
           "#" + directive.keyword + " " + with_values(directive.rest, emit::macros_of(unit.view.resolved, kernel))});
  }
}

} // namespace

std::vector<Edit> sibling_edits(const Unit& unit, const source::File& file, Siblings way) {
  std::vector<Edit> edits;
  if (way == Siblings::kept || unit.siblings.empty()) return edits;
  source::NameSet names; // A quick way past a large header.
  for (const std::size_t index : unit.siblings)
    if (const std::string_view name = source::unqualified(unit.kernel(index).entry); !name.empty()) names.add(name, 0);
  for (const Function& function : file.outline().functions)
    if (const params::Kernel* kernel = names.find_in(function.head).empty() ? nullptr : sibling_for(unit, function))
      leave_out(unit, file, function, *kernel, way, edits);
  return edits;
}

std::vector<Siblings> ways_for(const Unit& unit) {
  const auto edits_of = [&](Siblings way) {
    std::string all;
    for (const source::File* file : *unit.closure)
      for (const Edit& edit : sibling_edits(unit, *file, way)) all += edit.text;
    return all;
  };
  const std::string declared = edits_of(Siblings::declared);
  if (declared.empty()) return {Siblings::kept};
  std::vector ways{Siblings::declared, Siblings::kept};
  // An object may leave a function undefined, and a full compiler gets a source as it is if it can.
  if (unit.relocatable || unit.is_full()) std::swap(ways[0], ways[1]);
  if (edits_of(Siblings::stubbed) != declared) ways.push_back(Siblings::stubbed);
  return ways;
}

std::string sibling_pragmas(const Unit& unit, Siblings way) {
  const Backend backend = unit.view.settings.target().backend();
  if (way == Siblings::kept || backend == Backend::cpu) return "";
  return backend == Backend::cuda ? "#pragma nv_diag_suppress 1097, 2803\n"
                                  : "#pragma clang diagnostic ignored \"-Wunknown-attributes\"\n";
}

} // namespace kiln::rtc
