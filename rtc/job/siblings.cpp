#include "rtc/job/siblings.hpp"

#include "rtc/backend/elf.hpp"
#include "src/source/lexer.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Function;

/// A unit's kernels and its siblings, by the last part of their names.
class KernelsByName {
public:
  explicit KernelsByName(const Unit& unit) : unit_(unit) {
    for (const std::size_t index : unit.kernels) own_.emplace(source::unqualified(unit.kernel(index).entry), index);
    for (const std::size_t index : unit.siblings)
      siblings_.emplace(source::unqualified(unit.kernel(index).entry), index);
  }

  /// Null if it seems to be no other binary's kernel.
  [[nodiscard]] const params::Kernel* sibling_for(const Function& function) const {
    const bool by_macro = !function.is_kernel && function.head.starts_with(function.name);
    const source::Tokens names = by_macro ? source::tokenize(function.head) : source::Tokens{function.name};
    const std::set<std::size_t> own = named(own_, names);
    const std::set<std::size_t> others = named(siblings_, names);
    const auto has_scope = [&](std::size_t index) {
      const std::string_view entry = unit_.kernel(index).entry;
      const std::string_view scope(entry.begin(), source::unqualified(entry).begin());
      return scope.substr(scope.starts_with("::") ? 2 : 0) == function.scope;
    };
    auto sibling = std::ranges::find_if(others, has_scope);
    if (sibling == others.end() && own.empty()) sibling = others.begin();
    if (sibling == others.end() || std::ranges::any_of(own, has_scope) ||
        !(function.is_kernel || unit_.closure->has_macro_for(function.head, "__global__")))
      return nullptr;
    return &unit_.kernel(*sibling);
  }

  /// Only an undefined function shows a mistake about which one it is, so one that has an own kernel's name stays so.
  [[nodiscard]] bool needs_a_stub(const Function& function) const {
    return (function.is_template || function.is_qualified) && !own_.contains(function.name);
  }

private:
  using Index = std::multimap<std::string_view, std::size_t>;

  static std::set<std::size_t> named(const Index& index, const source::Tokens& names) {
    std::set<std::size_t> found;
    for (const std::string_view name : names)
      for (auto [at, end] = index.equal_range(name); at != end; ++at) found.insert(at->second);
    return found;
  }

  const Unit& unit_;
  Index own_;
  Index siblings_;
};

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
  const std::string text = apply_edits(test, edits);
  return text.substr(0, text.find('\n'));
}

/// As in `__launch_bounds__(BLOCK)`.
void put_values_in_head(const Unit& unit, const source::File& file, const Function& function,
                        const params::Kernel& kernel, std::vector<Edit>& edits) {
  if (kernel.constants.empty() && unit.first().constants.empty() && kernel.defines == unit.first().defines) return;
  const std::vector<emit::Macro> macros = emit::macros_of(unit.view.resolved, kernel);
  for (const std::string_view word : source::tokenize(function.head, true)) {
    const auto at = static_cast<std::size_t>(word.data() - file.scan.code().data());
    for (const emit::Macro& macro : macros)
      if (macro.name == word && std::ranges::count(unit.macros, word, &emit::Macro::name) == 0)
        edits.push_back({at, at + word.size(), macro.value});
  }
}

void leave_out(const Unit& unit, const source::File& file, const Function& function, const params::Kernel& kernel,
               Siblings way, bool is_stub, std::vector<Edit>& edits) {
  if (way == Siblings::stubbed) put_values_in_head(unit, file, function, kernel, edits);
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
  if (file.outline().functions.empty()) return edits;
  const KernelsByName kernels(unit);
  source::NameSet names; // A quick way past a large header.
  for (const std::size_t index : unit.siblings)
    if (const std::string_view name = source::unqualified(unit.kernel(index).entry); !name.empty()) names.add(name, 0);
  for (const Function& function : file.outline().functions)
    if (const params::Kernel* kernel = names.find_in(function.head).empty() ? nullptr : kernels.sibling_for(function))
      leave_out(unit, file, function, *kernel, way, way == Siblings::stubbed && kernels.needs_a_stub(function), edits);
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

bool may_run_a_stub(const Unit& unit, const Output& output) {
  std::vector<std::string> symbols = symbols_of(output);
  if (unit.view.settings.target().backend() == Backend::cpu)
    for (const ElfFile file(output.code); const ElfFile::Symbol& symbol : file.symbols)
      if (symbol.name.starts_with("_ZN4kiln3cpu3runI")) symbols.emplace_back(symbol.name); // A kernel's launcher.
  const KernelsByName kernels(unit);
  for (const source::File* file : *unit.closure) {
    for (const Function& function : file->outline().functions) {
      const std::string mangled = std::to_string(function.name.size()).append(function.name);
      const auto is_it = [&](const std::string& symbol) {
        return symbol == function.name || symbol.find(mangled) != std::string::npos;
      };
      // An object of nvcc's does not show its kernels' symbols.
      if (kernels.needs_a_stub(function) && kernels.sibling_for(function) != nullptr &&
          (symbols.empty() || std::ranges::any_of(symbols, is_it)))
        return true;
    }
  }
  return false;
}

std::string sibling_pragmas(const Unit& unit, Siblings way) {
  if (way == Siblings::kept) return "";
  const Backend backend = unit.view.settings.target().backend();
  if (backend == Backend::cuda) return "#pragma nv_diag_suppress 1097, 2803\n";
  return std::string(backend == Backend::hip ? "#pragma clang diagnostic ignored \"-Wunknown-attributes\"\n" : "") +
         "#pragma GCC diagnostic ignored \"-Wunused-function\"\n";
}

} // namespace kiln::rtc
