#include "rtc/cpu/compiler/object.hpp"

#include "rtc/cpu/binary.hpp"
#include "rtc/toolchain/llvm_module.hpp"
#include "rtc/toolchain/symbol_graph.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace kiln::rtc::cpu {
namespace {

constexpr std::uint64_t retained_section = 1U << 21U; // SHF_GNU_RETAIN, which `__constant__` sets.

/// Guards, virtual tables, statics inside functions, and what the standard library defines for itself.
bool is_internal(std::string_view symbol) {
  return std::ranges::any_of(std::array{"_ZG", "_ZT", "_ZZ", "_ZSt", "_ZNSt"},
                             [&](const char* prefix) { return symbol.starts_with(prefix); }) ||
         has(source_name_of_llvm(symbol), ".");
}

bool is_written_data(const ElfFile::Section& section) {
  return (section.flags & SHF_WRITE) != 0 && !section.name.starts_with(".data.rel.ro") &&
         section.name != probes_section;
}

/// Each function and variable has a section of its own, by which a local one is referred to.
class Relocations {
public:
  explicit Relocations(const ElfFile& object) : object_(object) {
    for (const ElfFile::Section& section : object.sections)
      if (section.type == SHT_RELA) tables_[section.name.substr(std::strlen(".rela"))] = section.bytes;
    for (const ElfFile::Symbol& symbol : object.symbols)
      if (symbol.type == STT_FUNC || symbol.type == STT_OBJECT) owners_.emplace(symbol.section, symbol.name);
  }

  /// Each with the symbol that it refers to.
  [[nodiscard]] std::vector<std::pair<Elf64_Rela, std::string_view>> in(std::string_view section) const {
    std::vector<std::pair<Elf64_Rela, std::string_view>> found;
    const auto table = tables_.find(section);
    for (std::size_t at = 0; table != tables_.end() && at + sizeof(Elf64_Rela) <= table->second.size();
         at += sizeof(Elf64_Rela)) {
      const auto entry = record_at<Elf64_Rela>(table->second, at);
      const ElfFile::Symbol& named = object_.symbols.at(ELF64_R_SYM(entry.r_info));
      const auto owner = named.type == STT_SECTION ? owners_.find(named.section) : owners_.end();
      found.emplace_back(entry, owner == owners_.end() ? named.name : owner->second);
    }
    return found;
  }

private:
  const ElfFile& object_;
  std::map<std::string_view, std::string_view> tables_;
  std::map<std::size_t, std::string_view> owners_;
};

/// Whether the instruction is a call or a jump.
bool is_branch(std::string_view code, const Elf64_Rela& entry) {
#ifdef __x86_64__
  // A branch to a local symbol has the same relocation as an address, but its opcode stands right before it.
  const auto byte = [&](std::size_t back) { return static_cast<unsigned char>(code.at(entry.r_offset - back)); };
  return byte(1) == 0xe8 || byte(1) == 0xe9 || (byte(1) >> 4U == 8 && byte(2) == 0x0f);
#else
  (void)code;
  return ELF64_R_TYPE(entry.r_info) == R_AARCH64_CALL26 || ELF64_R_TYPE(entry.r_info) == R_AARCH64_JUMP26;
#endif
}

/// The launchers, and what the standard library defines for itself.
bool is_runtimes(std::string_view symbol) {
  return std::ranges::any_of(std::array{"kiln_launcher_", "kiln_cpu_", "__sanitizer_", "_ZN4kiln3cpu", "_ZZN4kiln3cpu",
                                        "_ZG", "_ZT", "_ZSt", "_ZNSt", "DW."},
                             [&](const char* prefix) { return symbol.starts_with(prefix); });
}

} // namespace

std::vector<std::string> probe_symbols(const ElfFile& object) {
  const auto entries = Relocations(object).in(probes_section);
  std::vector<std::string> names(entries.size());
  for (const auto& [entry, target] : entries) names.at(entry.r_offset / sizeof(void*)) = target;
  return names;
}

std::vector<VariableSymbol> variables_of(const ElfFile& object) {
  std::vector<VariableSymbol> variables;
  for (const ElfFile::Symbol& symbol : object.symbols) {
    if (symbol.type != STT_OBJECT || symbol.section >= object.sections.size() || is_internal(symbol.name)) continue;
    const ElfFile::Section& section = object.sections[symbol.section];
    if (!is_written_data(section)) continue;
    variables.push_back({.name = source_name_of_llvm(symbol.name),
                         .symbol = std::string(symbol.name),
                         .bytes = symbol.size,
                         .constant = (section.flags & retained_section) != 0,
                         .is_inline = symbol.binding == STB_WEAK});
  }
  return variables;
}

std::vector<Use> uses_of(const ElfFile& object, const std::vector<KernelSymbol>& kernels) {
  const Relocations relocations(object);
  SymbolGraph graph;
  SymbolGraph::Names roots = symbols_of(kernels);
  for (const ElfFile::Symbol& symbol : object.symbols) {
    if ((symbol.type != STT_FUNC && symbol.type != STT_OBJECT) || symbol.section >= object.sections.size()) continue;
    const ElfFile::Section& section = object.sections[symbol.section];
    SymbolGraph::Node& node = graph[symbol.name];
    for (const auto& [entry, target] : relocations.in(section.name))
      (symbol.type == STT_FUNC && is_branch(section.bytes, entry) ? node.calls : node.mentions).push_back(target);
    // No symbol shows a call through a pointer, so any code may have one.
    node.calls_indirectly = symbol.type == STT_FUNC;
    if (is_runtimes(symbol.name)) continue;
    if (symbol.type == STT_FUNC) node.kind = SymbolGraph::Kind::function;
    if (is_written_data(section) && (section.flags & retained_section) == 0) node.kind = SymbolGraph::Kind::writable;
    if (kernels.empty()) roots.push_back(symbol.name);
  }
  return graph.uses(roots, source_name_of_llvm);
}

void note_variables(const std::vector<std::string>& objects, Symbols& symbols) {
  if (symbols.variables.empty()) return;
  SymbolGraph graph;
  std::set<std::string_view> shared;
  for (const std::string& bytes : objects) {
    const ElfFile object(bytes);
    const Relocations relocations(object);
    for (const ElfFile::Symbol& symbol : object.symbols) {
      const bool is_shared = symbol.type == STT_TLS && !is_runtimes(symbol.name);
      if ((symbol.type != STT_FUNC && symbol.type != STT_OBJECT && !is_shared) || symbol.section == SHN_UNDEF ||
          symbol.section >= object.sections.size())
        continue;
      if (is_shared) shared.insert(symbol.name);
      SymbolGraph::Node& node = graph[symbol.name];
      for (const auto& [entry, target] : relocations.in(object.sections[symbol.section].name))
        node.mentions.push_back(target);
    }
  }
  graph.note_variables(symbols);
  for (KernelSymbol& kernel : symbols.kernels)
    kernel.has_static_shared = std::ranges::any_of(graph.reachable({kernel.symbol}),
                                                   [&](std::string_view symbol) { return shared.contains(symbol); });
}

std::vector<VariableSymbol> copies_in(const ElfFile& library, const std::vector<VariableSymbol>& variables) {
  std::vector<VariableSymbol> copies;
  std::map<std::string_view, int> seen;
  for (const ElfFile::Symbol& symbol : library.symbols) {
    const auto variable = std::ranges::find(variables, symbol.name, &VariableSymbol::symbol);
    if (symbol.type != STT_OBJECT || variable == variables.end()) continue;
    VariableSymbol& copy = copies.emplace_back(*variable);
    copy.symbol = copy_name(symbol.name, seen[symbol.name]++);
    copy.bytes = symbol.size;
  }
  return copies;
}

bool calls_without_mask(const ElfFile& object) {
  return std::ranges::any_of(
      object.symbols, [](const ElfFile::Symbol& symbol) { return symbol.name.starts_with("kiln_cpu_without_mask"); });
}

void add_needs(const ElfFile& object, Needs& needs) {
  for (const ElfFile::Symbol& symbol : object.symbols) {
    if (symbol.section != SHN_UNDEF || symbol.binding != STB_GLOBAL) continue;
    const std::string name(symbol.name);
    const std::string readable = demangle_symbol(name);
    if (symbol.type == STT_TLS)
      needs.shared_arrays.insert(name);
    else if (name == "__assert_fail")
      needs.replaced[name] = "kiln_cpu_assert";
    else if (source::is_any(name, {"__ubsan_handle_float_cast_overflow_abort", "__ubsan_handle_divrem_overflow_abort",
                                   "__ubsan_handle_shift_out_of_bounds_abort"}))
      needs.replaced[name] = replace_all(name, "__ubsan_handle_", "kiln_cpu_");
    else if (name == "abort" || readable.starts_with("std::__throw_") || readable == "std::terminate()")
      needs.replaced[name] = "kiln_cpu_abort";
    else if (name.starts_with("_Z") || name.starts_with("__cxa_") || name == "__dso_handle")
      needs.cxx_runtime = true;
  }
}

} // namespace kiln::rtc::cpu
