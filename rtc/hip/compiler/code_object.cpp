#include "rtc/hip/compiler/code_object.hpp"

#include "src/support/text.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

namespace kiln::rtc::hip {
namespace {

constexpr std::uint32_t note_amdgpu_metadata = 32;

std::string_view metadata_note(const ElfFile& code) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  const ElfFile::Section* section = code.section(".note");
  for (std::string_view notes = section != nullptr ? section->bytes : ""; notes.size() >= sizeof(Elf64_Nhdr);) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof note);
    notes.remove_prefix(std::min(notes.size(), sizeof note + padded(note.n_namesz)));
    if (note.n_type == note_amdgpu_metadata) return notes.substr(0, note.n_descsz);
    notes.remove_prefix(std::min(notes.size(), padded(note.n_descsz)));
  }
  throw CompileError("the code object has no AMDGPU metadata");
}

/// A variable, but not the compiler's or kiln's own, a function's static, or a guard or table.
bool is_named_in_source(const ElfFile::Symbol& symbol) {
  constexpr std::array not_the_users{"_ZZ", "_ZG", "_ZT", "__hip_", "__kiln_", "__amdgcn_", "__oc"};
  const std::string_view name = symbol.name;
  return symbol.type == STT_OBJECT && name.find('.') == std::string_view::npos &&
         (symbol.binding != STB_LOCAL || name.starts_with("_Z")) &&
         std::ranges::none_of(not_the_users, [&](const char* start) { return name.starts_with(start); });
}

bool is_writable(const ElfFile& code, const ElfFile::Symbol& symbol) {
  if (symbol.section >= code.sections.size()) return false;
  const ElfFile::Section& section = code.sections[symbol.section];
  return (section.flags & SHF_WRITE) != 0 && !section.name.starts_with(".data.rel.ro");
}

} // namespace

std::map<std::string, Resources> kernel_resources(const ElfFile& code) try {
  const auto metadata = nlohmann::json::from_msgpack(metadata_note(code), true, false);
  if (!metadata.contains("amdhsa.kernels")) throw CompileError("the code object's metadata lists no kernels");
  std::map<std::string, Resources> kernels;
  for (const auto& kernel : metadata["amdhsa.kernels"])
    // Scalar registers spill into the lanes of vector registers, so only the latter reach memory.
    kernels[kernel.value(".name", "")] = {.registers = kernel.value(".vgpr_count", 0),
                                          .scalar_registers = kernel.value(".sgpr_count", 0),
                                          .spill_bytes = static_cast<int>(4 * kernel.value(".vgpr_spill_count", 0U)),
                                          .stack_bytes = kernel.value(".private_segment_fixed_size", 0),
                                          .shared_bytes = kernel.value(".group_segment_fixed_size", 0),
                                          .max_threads = kernel.value(".max_flat_workgroup_size", 0),
                                          .warp_size = kernel.value(".wavefront_size", 0)};
  return kernels;
} catch (const nlohmann::json::exception&) {
  throw CompileError("the code object's metadata has an unknown form");
}

std::vector<OutputVariable> variables_of(const ElfFile& code, unsigned binding) {
  constexpr std::string_view constant_tag = "[abi:kiln_constant]"; // From the prelude's `__constant__`.
  // Newer compilers put every `__constant__` in a read-only section, which the host writes all the same.
  const auto sample = std::ranges::find(code.symbols, "__kiln_sample_constant", &ElfFile::Symbol::name);
  const bool read_only_constants = sample != code.symbols.end() && !is_writable(code, *sample);
  std::vector<OutputVariable> variables;
  for (const ElfFile::Symbol& symbol : code.symbols) {
    if (!is_named_in_source(symbol) || (symbol.binding == STB_LOCAL) != (binding == STB_LOCAL)) continue;
    const std::string name = replace_all(demangle_symbol(symbol.name), "(anonymous namespace)::", "");
    const bool writable = is_writable(code, symbol);
    const bool has_c_linkage = symbol.binding == STB_GLOBAL && name == symbol.name; // And so can have no tag.
    const bool constant = name.find(constant_tag) != std::string::npos || (has_c_linkage && !writable);
    if (writable || (constant && read_only_constants))
      variables.push_back({.name = replace_all(name, constant_tag, ""),
                           .symbol = std::string(symbol.name),
                           .bytes = symbol.size,
                           .constant = constant});
  }
  return variables;
}

} // namespace kiln::rtc::hip
