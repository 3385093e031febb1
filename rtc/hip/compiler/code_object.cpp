#include "rtc/hip/compiler/code_object.hpp"

#include "rtc/hip/compiler/log.hpp"
#include "rtc/toolchain/llvm_module.hpp"
#include "src/support/text.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <set>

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

constexpr int unbounded_threads = 1024;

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

void read_symbols(Binary& binary, std::string_view log) {
  const ElfFile file(binary.code);
  const std::map<std::string, Resources> resources = kernel_resources(file);
  for (KernelSymbol& kernel : binary.symbols.kernels) {
    const auto found = resources.find(kernel.symbol);
    if (found == resources.end())
      throw Failure("error: " + source_name_of_llvm(kernel.symbol) + " is not a __global__ function\n");
    const Resources declared = std::exchange(kernel.resources, found->second);
    if (declared.max_threads == 0 && kernel.resources.max_threads == unbounded_threads)
      kernel.resources.max_threads = 0;
    if (!dropped_waves(log, kernel.symbol)) kernel.resources.waves_per_simd = declared.waves_per_simd;
  }
  std::map<std::string_view, std::uint64_t> sizes;
  std::set<std::string> functions{""};
  for (const ElfFile::Symbol& symbol : file.symbols) {
    if (symbol.binding != STB_LOCAL) sizes[symbol.name] = symbol.size;
    if (symbol.type == STT_FUNC) functions.insert(source_name_of_llvm(symbol.name));
  }
  for (VariableSymbol& variable : binary.symbols.variables) {
    // A `__managed__` variable's own symbol is a pointer, but under that name the runtime gives what it points to.
    const auto managed = sizes.find(variable.symbol + ".managed");
    variable.bytes = managed != sizes.end() ? managed->second : sizes[variable.symbol];
  }
  std::erase_if(binary.symbols.variables, [](const VariableSymbol& variable) { return variable.bytes == 0; });
  // The address of a function that was inlined everywhere went nowhere.
  std::erase_if(binary.symbols.uses, [&](const Use& use) { return use.is_function && !functions.contains(use.name); });
}

std::vector<ListedKernel> kernels_in(const Binary& binary) {
  const std::map<std::string, Resources> all = kernel_resources(ElfFile(binary.code));
  std::vector<ListedKernel> kernels;
  ListedKernel* open = nullptr;
  for (std::string_view line : split(binary.assembly, '\n')) {
    if (line.starts_with("; ") && open != nullptr && open->file.empty()) {
      const std::size_t caller = line.rfind(" @ ");
      line.remove_prefix(caller == std::string_view::npos ? 2 : caller + 3);
      open->file = line.substr(0, line.rfind(':'));
    } else if (line.ends_with(':') && !line.starts_with('\t')) {
      const std::string symbol(line.substr(0, line.size() - 1));
      open = all.contains(symbol) ? &kernels.emplace_back(ListedKernel{symbol, source_name_of_llvm(symbol)}) : nullptr;
    }
  }
  if (binary.assembly.empty())
    for (const auto& [symbol, resources] : all) kernels.push_back({symbol, source_name_of_llvm(symbol)});
  return kernels;
}

} // namespace kiln::rtc::hip
