#include "rtc/cuda/ir/cubin.hpp"

#include "src/target/limits.hpp"

#include <elf.h>

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

/// That of CUDA 13, and of Blackwell in CUDA 12.
constexpr int newer_abi = 8;

/// The sections `.nv.info` and `.nv.info.KERNEL` are lists of these.
struct Attribute {
  enum Kind : std::uint8_t { most_threads = 0x05, exact_threads = 0x10, stack = 0x12, registers = 0x2f };
  static constexpr std::uint8_t has_bytes = 4;

  std::uint8_t format;
  std::uint8_t kind;
  std::uint16_t bytes; ///< That follow, if the format says so.
};

/// Calls `visit` with the kind and the first three words of each attribute.
template <class Visit> void read_attributes(std::string_view section, const Visit& visit) {
  for (std::size_t at = 0; at < section.size(); at += sizeof(Attribute)) {
    const auto attribute = record_at<Attribute>(section, at);
    if (attribute.format != Attribute::has_bytes) continue;
    std::array<std::uint32_t, 3> words{};
    slice(section, at + sizeof attribute, attribute.bytes).copy(reinterpret_cast<char*>(&words), sizeof words);
    visit(attribute.kind, words);
    at += attribute.bytes;
  }
}

/// A stack that has no bound is all ones.
int plausible(std::uint64_t number) { return number < (1U << 24U) ? static_cast<int>(number) : 0; }

} // namespace

bool is_kernel(const ElfFile::Symbol& symbol) {
  constexpr unsigned entry = 0x10;
  return symbol.type == STT_FUNC && (symbol.other & entry) != 0 && symbol.section != SHN_UNDEF;
}

std::map<std::string, KernelSymbol> kernels_in_cubin(const ElfFile& cubin, const Target& target) {
  std::map<std::string, KernelSymbol> kernels;
  for (const ElfFile::Symbol& symbol : cubin.symbols)
    if (const std::string name(symbol.name); is_kernel(symbol)) kernels[name] = {name, "", {.warp_size = 32}};
  KernelSymbol no_kernel;
  const auto named = [&](std::string_view prefix, std::string_view name) -> KernelSymbol& {
    const auto found = name.starts_with(prefix) ? kernels.find(std::string(name.substr(prefix.size()))) : kernels.end();
    return found == kernels.end() ? no_kernel : found->second;
  };
  const Limits limits = limits_of(target);
  const int reserved = limits.blocks_per_cluster > 1 ? limits.shared_reserved_per_block : 0; // In the cubin from sm_90.
  for (const ElfFile::Section& section : cubin.sections) {
    named(".nv.shared.", section.name).resources.shared_bytes = std::max(0, plausible(section.size) - reserved);
    if (!section.name.starts_with(".nv.info")) continue;
    KernelSymbol& own = named(".nv.info.", section.name);
    read_attributes(section.bytes, [&](int kind, const std::array<std::uint32_t, 3>& words) {
      if (kind == Attribute::most_threads || kind == Attribute::exact_threads) {
        own.resources.max_threads = plausible(words[0] * words[1] * words[2]);
        own.fixes_threads = kind == Attribute::exact_threads;
      } else if ((kind == Attribute::registers || kind == Attribute::stack) && words[0] < cubin.symbols.size()) {
        Resources& resources = named("", cubin.symbols[words[0]].name).resources;
        (kind == Attribute::stack ? resources.stack_bytes : resources.registers) = plausible(words[1]);
      }
    });
  }
  return kernels;
}

int real_architecture(std::string_view cubin) {
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  return static_cast<int>((header.e_flags >> (header.e_ident[EI_ABIVERSION] < newer_abi ? 0U : 8U)) & 0xffU);
}

int virtual_architecture(std::string_view cubin) {
  constexpr std::size_t in_the_note = 26;
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  if (header.e_ident[EI_ABIVERSION] < newer_abi) return static_cast<int>((header.e_flags >> 16U) & 0xffU);
  const ElfFile file(cubin, false);
  for (const char* name : {".note.nv.cuinfo", ".note.nv.cuver"})
    if (const ElfFile::Section* note = file.section(name)) return record_at<std::uint16_t>(note->bytes, in_the_note);
  return 0;
}

} // namespace kiln::rtc::cuda
