#include "rtc/source/other_kernels.hpp"

#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/symbol_graph.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Function;

/// A unit's kernels and the source's others, by the last part of their names.
class KernelsByName {
public:
  explicit KernelsByName(const Unit& unit) : unit_(unit) {
    for (const std::size_t index : unit.kernels) own_.emplace(source::unqualified(unit.kernel(index).entry), index);
    for (const std::size_t index : unit.others) others_.emplace(source::unqualified(unit.kernel(index).entry), index);
  }

  /// Null if it seems to be no other binary's kernel.
  [[nodiscard]] const params::Kernel* other_for(const Function& function) const {
    const bool by_macro = !function.is_kernel && function.head.starts_with(function.name);
    const source::Tokens names = by_macro ? source::tokenize(function.head) : source::Tokens{function.name};
    const std::set<std::size_t> own = named(own_, names);
    const std::set<std::size_t> others = named(others_, names);
    const auto has_scope = [&](std::size_t index) {
      const std::string_view entry = unit_.kernel(index).entry;
      const std::string_view scope(entry.begin(), source::unqualified(entry).begin());
      return scope.substr(scope.starts_with("::") ? 2 : 0) == function.scope;
    };
    auto other = std::ranges::find_if(others, has_scope);
    if (other == others.end() && own.empty()) other = others.begin();
    if (other == others.end() || std::ranges::any_of(own, has_scope) ||
        !(function.is_kernel || unit_.closure->has_macro_for(function.head, "__global__")))
      return nullptr;
    return &unit_.kernel(*other);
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
  Index others_;
};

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

/// Whether it opens a conditional that holds no directive but `#error`, so that its outcome cannot matter.
bool only_checks(const source::File& file, const source::Directive& test) {
  const std::span rest(&test + 1, file.scan.directives().data() + file.scan.directives().size());
  const auto next = std::ranges::find_if(rest, [](const auto& each) { return each.keyword != "error"; });
  return test.keyword == "if" && next != rest.begin() && next != rest.end() && next->keyword == "endif";
}

void leave_out(const Unit& unit, const source::File& file, const Function& function, const params::Kernel& kernel,
               bool is_stub, std::vector<Edit>& edits) {
  put_values_in_head(unit, file, function, kernel, edits);
  const std::string stub =
      unit.view.settings.target().backend() == Backend::cuda ? "{ __trap(); }" : "{ __builtin_trap(); }";
  for (const std::size_t at : function.opens)
    edits.push_back({at, at + 1, (is_stub ? stub : ";") + " namespace kiln_left_out { [[kiln_other::kiln_body("});
  for (const std::size_t at : function.closes) edits.push_back({at, at + 1, ")]]; }"});

  for (const source::Directive& directive : file.scan.directives()) {
    if (directive.begin < function.opens.front() || directive.begin > function.closes.back()) continue;
    if (directive.keyword == "error" || directive.keyword == "warning")
      edits.push_back({directive.begin, directive.end, ""});
    // Under this binary's macros, a test of the kernel's own may be an error, as in `N % TILE`.
    if (only_checks(file, directive)) edits.push_back({directive.begin, directive.end, "#if 0"});
  }
}

bool may_be(std::string_view symbol, std::string_view name) {
  return symbol == name || has(symbol, std::to_string(name.size()).append(name));
}

} // namespace

std::vector<Edit> leave_out_others(const Unit& unit, const source::File& file) {
  std::vector<Edit> edits;
  if (unit.others.empty() || file.outline().functions.empty()) return edits;
  const KernelsByName kernels(unit);
  source::NameSet names; // A quick way past a large header.
  for (const std::size_t index : unit.others)
    if (const std::string_view name = source::unqualified(unit.kernel(index).entry); !name.empty()) names.add(name, 0);
  for (const Function& function : file.outline().functions)
    if (const params::Kernel* kernel = names.find_in(function.head).empty() ? nullptr : kernels.other_for(function))
      leave_out(unit, file, function, *kernel, kernels.needs_a_stub(function), edits);
  return edits;
}

bool can_leave_out_others(const Unit& unit) {
  return std::ranges::any_of(*unit.closure, [&](const auto* file) { return !leave_out_others(unit, *file).empty(); });
}

bool may_lack_a_kernel(const Unit& unit, const Ir& ir) {
  if (unit.others.empty()) return false;
  std::vector<std::string_view> symbols = symbols_of(ir.symbols.kernels);
  if (unit.view.settings.target().backend() == Backend::cpu) {
    for (const ElfFile file(ir.modules.at(0)); const ElfFile::Symbol& symbol : file.symbols) {
      if (symbol.name.starts_with("_ZN4kiln3cpu3runI")) symbols.push_back(symbol.name); // A kernel's launcher.
      // The GPUs' front ends refuse an undefined kernel themselves.
      const auto is_named = [&](std::size_t index) {
        return may_be(symbol.name, source::unqualified(unit.kernel(index).entry));
      };
      if (symbol.section == 0 && std::ranges::any_of(unit.kernels, is_named)) return true;
    }
  }
  const KernelsByName kernels(unit);
  for (const source::File* file : *unit.closure) {
    for (const Function& function : file->outline().functions) {
      const auto is_it = [&](std::string_view symbol) { return may_be(symbol, function.name); };
      // An object of nvcc's does not show its kernels' symbols.
      if (kernels.needs_a_stub(function) && kernels.other_for(function) != nullptr &&
          (symbols.empty() || std::ranges::any_of(symbols, is_it)))
        return true;
    }
  }
  return false;
}

std::string pragmas_for_others(const Unit& unit) {
  const Backend backend = unit.view.settings.target().backend();
  if (backend == Backend::cuda) return "#pragma nv_diag_suppress 1097, 2803\n";
  return std::string(backend == Backend::hip ? "#pragma clang diagnostic ignored \"-Wunknown-attributes\"\n" : "") +
         "#pragma GCC diagnostic ignored \"-Wunused-function\"\n";
}

} // namespace kiln::rtc
