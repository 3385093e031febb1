#include "tools/kiln/init/code.hpp"

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/cuda/ir/ptx_tokens.hpp"
#include "rtc/image/image_data.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/init/names.hpp"

#include <algorithm>

namespace kiln::cli::init {
namespace {

using rtc::cuda::Ptx;

/// Reads a kernel and all that it leads to, without line tables. The compilers number labels and private names in their
/// own ways, so these are numbered again in the order of their use.
class KernelReader {
public:
  KernelReader(const Ptx& ptx, const rtc::ElfFile* cubin) : ptx_(ptx) {
    if (cubin == nullptr) return;
    // `.text.NAME`, and the function's constants and shared memory.
    for (const rtc::ElfFile::Section& section : cubin->sections)
      if (section.name.starts_with(".text.") || section.name.starts_with(".nv.constant2.") ||
          section.name.starts_with(".nv.shared."))
        sections_[section.name.substr(section.name.rfind('.') + 1)].push_back(&section);
  }

  KernelCode read(const Ptx::Declaration& kernel) {
    KernelCode code;
    open_ = {&kernel};
    numbers_ = {{kernel.name, 0}};
    while (!open_.empty()) {
      const Ptx::Declaration& each = *open_.back();
      open_.pop_back();
      const std::string head = spell(each.text.substr(0, each.text.size() - each.body.size()), each.name);
      const std::string body = spell(each.body, each.name);
      code.instructions = code.instructions.then(head + body);
      if (each.is_kernel() || each.is_variable() || each.has(".extern"))
        code.data = code.data.then(name_in_source(each.name) + head + (each.is_variable() ? body : ""));
      for (const rtc::ElfFile::Section* section : sections_[each.name])
        code.machine_code = code.machine_code.then(section->bytes).then(std::to_string(section->size));
    }
    if (code.machine_code == Digest()) code.machine_code = code.instructions;
    return code;
  }

private:
  /// Empty if the compiler made it up.
  static std::string name_in_source(std::string_view symbol) {
    const bool is_real =
        symbol.starts_with("_Z") || symbol.starts_with("__nv_static_") || !has("_$", symbol.substr(0, 1));
    return is_real ? rtc::cuda::source_name(symbol) : "";
  }

  std::string spell(std::string_view text, std::string_view owner) {
    std::string spelled;
    std::unordered_map<std::string_view, std::size_t> locals;
    for (rtc::cuda::PtxTokens tokens(text); !tokens.peek().empty();) {
      const int line = tokens.line();
      const std::string_view word = tokens.take();
      if (word == ".loc") {
        while (tokens.line() == line && !tokens.peek().empty()) tokens.take();
      } else if (const Ptx::Declaration* declared = ptx_.find(word)) {
        const auto [number, is_new] = numbers_.emplace(word, numbers_.size());
        if (is_new) open_.push_back(declared);
        spelled += '@' + std::to_string(number->second) + ' ';
      } else if (word.starts_with(owner) && has(word, "_param_")) {
        spelled.append(word.substr(owner.size())) += ' ';
      } else if (word[0] == '$' || word[0] == '_' || word.starts_with("prototype_")) {
        spelled += '#' + std::to_string(locals.emplace(word, locals.size()).first->second) + ' ';
      } else if (word != ".visible" && word != ".weak") {
        spelled.append(word) += ' ';
      }
    }
    return spelled;
  }

  const Ptx& ptx_;
  std::unordered_map<std::string_view, std::vector<const rtc::ElfFile::Section*>> sections_;
  std::vector<const Ptx::Declaration*> open_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
};

} // namespace

Code::Code(const Image& image) {
  const rtc::Binary& binary = detail::Access::impl(image).binaries.front().compiled;
  if (image.settings().target().backend() == Backend::cuda) {
    const Ptx ptx(binary.assembly);
    const auto cubin = binary.extension == ".cubin" ? std::optional(rtc::ElfFile(binary.code)) : std::nullopt;
    KernelReader reader(ptx, cubin ? &*cubin : nullptr);
    for (const Ptx::Declaration& each : ptx.declarations())
      if (each.is_kernel() && !each.body.empty() && !has(each.name, "kiln_probe"))
        kernels_.push_back(reader.read(each));
    std::ranges::sort(kernels_, {}, &KernelCode::data);
    return;
  }
  KernelCode& all = kernels_.emplace_back();
  for (const std::string& name : kernel_names(image)) all.data = all.data.then(name);
  for (const rtc::ElfFile file(binary.code); const rtc::ElfFile::Section& section : file.sections)
    if (source::is_any(section.name, {".text", ".rodata", ".data"})) all.data = all.data.then(section.bytes);
}

bool operator==(const KernelCode& one, const KernelCode& other) {
  return one.data == other.data && (one.instructions == other.instructions || one.machine_code == other.machine_code);
}

std::map<std::string, Launch> launches_in(const Image& image) {
  const rtc::Binary& binary = detail::Access::impl(image).binaries.front().compiled;
  const Ptx ptx(image.settings().target().backend() == Backend::cuda ? std::string_view(binary.assembly) : "");
  const rtc::SymbolGraph graph = ptx.graph([](const Ptx::Declaration&) { return false; });
  const auto is_dynamic_shared = [&](std::string_view name) {
    return ptx.find(name)->has(".extern") && ptx.find(name)->has(".shared");
  };
  std::map<std::string, Launch> launches;
  for (const rtc::KernelSymbol& kernel : binary.symbols.kernels)
    launches[kernel.symbol] = {.resources = kernel.resources,
                               .block = kernel.block,
                               .cluster = kernel.cluster,
                               .syncs_grid = kernel.syncs_grid,
                               .has_dynamic_shared =
                                   std::ranges::any_of(graph.reachable({kernel.symbol}), is_dynamic_shared)};
  return launches;
}

} // namespace kiln::cli::init
