#include "rtc/cpu/compiler/object.hpp"

#include "rtc/cpu/binary.hpp"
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
         symbol.find('.') != std::string_view::npos;
}

bool is_written_data(const ElfFile::Section& section) {
  return (section.flags & SHF_WRITE) != 0 && !section.name.starts_with(".data.rel.ro") &&
         section.name != probes_section;
}

std::vector<Elf64_Rela> relocations_of(const ElfFile& object, std::string_view section) {
  const ElfFile::Section* table = object.section(std::string(".rela").append(section));
  std::vector<Elf64_Rela> entries(table == nullptr ? 0 : table->bytes.size() / sizeof(Elf64_Rela));
  if (!entries.empty()) std::memcpy(entries.data(), table->bytes.data(), entries.size() * sizeof(Elf64_Rela));
  return entries;
}

/// What is local is referred to by its section, which holds nothing else.
std::string_view target_of(const ElfFile& object, const Elf64_Rela& entry) {
  const ElfFile::Symbol& named = object.symbols.at(ELF64_R_SYM(entry.r_info));
  for (const ElfFile::Symbol& symbol : object.symbols)
    if (named.type == STT_SECTION && symbol.section == named.section &&
        (symbol.type == STT_FUNC || symbol.type == STT_OBJECT))
      return symbol.name;
  return named.name;
}

} // namespace

std::string source_name(std::string_view symbol) {
  return replace_all(demangle_symbol(symbol), "(anonymous namespace)::", "");
}

bool is_writable(const ElfFile& object, const ElfFile::Symbol& symbol) {
  return symbol.section < object.sections.size() && is_written_data(object.sections[symbol.section]);
}

std::vector<std::pair<std::string_view, std::string_view>> addresses_in_data(const ElfFile& object) {
  std::vector<std::pair<std::string_view, std::string_view>> found;
  for (const ElfFile::Symbol& holder : object.symbols) {
    if (holder.type != STT_OBJECT || holder.section >= object.sections.size()) continue;
    for (const Elf64_Rela& entry : relocations_of(object, object.sections[holder.section].name))
      found.emplace_back(holder.name, target_of(object, entry));
  }
  return found;
}

std::vector<std::string> probe_symbols(const ElfFile& object) {
  const std::vector<Elf64_Rela> entries = relocations_of(object, probes_section);
  std::vector<std::string> names(entries.size());
  for (const Elf64_Rela& entry : entries) names.at(entry.r_offset / sizeof(void*)) = target_of(object, entry);
  return names;
}

std::vector<OutputVariable> variables_of(const ElfFile& object) {
  std::vector<OutputVariable> variables;
  for (const ElfFile::Symbol& symbol : object.symbols) {
    if (symbol.type != STT_OBJECT || symbol.section >= object.sections.size() || is_internal(symbol.name)) continue;
    const ElfFile::Section& section = object.sections[symbol.section];
    if (!is_written_data(section)) continue;
    variables.push_back({.name = source_name(symbol.name),
                         .symbol = std::string(symbol.name),
                         .bytes = symbol.size,
                         .constant = (section.flags & retained_section) != 0,
                         .weak = symbol.binding == STB_WEAK});
  }
  return variables;
}

std::vector<std::string> state_of(const ElfFile& object) {
  std::vector<std::string> names;
  for (const OutputVariable& variable : variables_of(object))
    if (!variable.constant) names.push_back(variable.name);
  for (const ElfFile::Symbol& symbol : object.symbols) {
    if (symbol.type != STT_OBJECT || symbol.section >= object.sections.size()) continue;
    const bool is_static_local = symbol.name.starts_with("_ZZ") && is_written_data(object.sections[symbol.section]);
    if (is_static_local || symbol.name.starts_with("_ZTV")) names.push_back(demangle_symbol(symbol.name));
  }
  return names;
}

std::vector<OutputVariable> copies_in(const ElfFile& library, const std::vector<OutputVariable>& variables) {
  std::vector<OutputVariable> copies;
  std::map<std::string_view, int> seen;
  for (const ElfFile::Symbol& symbol : library.symbols) {
    const auto variable = std::ranges::find(variables, symbol.name, &OutputVariable::symbol);
    if (symbol.type != STT_OBJECT || variable == variables.end()) continue;
    OutputVariable& copy = copies.emplace_back(*variable);
    copy.symbol = copy_name(symbol.name, seen[symbol.name]++);
    copy.bytes = symbol.size;
  }
  return copies;
}

void add_needs(const ElfFile& object, Needs& needs) {
  for (const ElfFile::Symbol& symbol : object.symbols) {
    if (symbol.section != SHN_UNDEF || symbol.binding != STB_GLOBAL) continue;
    const std::string name(symbol.name);
    const std::string readable = demangle_symbol(name);
    if (symbol.type == STT_TLS)
      needs.shared_arrays.insert(name);
    else if (name == "__assert_fail")
      needs.asserts = true;
    else if (name == "abort" || readable.starts_with("std::__throw_") || readable == "std::terminate()")
      needs.aborts.insert(name);
    else if (name.starts_with("_Z") || name.starts_with("__cxa_") || name == "__dso_handle")
      needs.cxx_runtime = true;
  }
}

} // namespace kiln::rtc::cpu
