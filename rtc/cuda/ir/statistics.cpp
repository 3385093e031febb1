#include "rtc/cuda/ir/statistics.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace kiln::rtc::cuda {
namespace {

/// 32 for " registers" in "Used 32 registers"; 0 if the words are not there.
int number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  return end == text.npos ? 0 : leading_number(text.substr(text.find_last_not_of("0123456789", end - 1) + 1));
}

/// From after `start` to before `stop`; empty if there is no `start`.
std::string_view between(std::string_view text, std::string_view start, std::string_view stop) {
  const std::size_t begin = text.find(start);
  if (begin == text.npos) return {};
  text.remove_prefix(begin + start.size());
  return text.substr(0, text.find(stop));
}

/// What follows each `start` up to the next, by the quoted name that it begins with.
std::map<std::string_view, std::string_view> reports_in(std::string_view log, std::string_view start) {
  std::map<std::string_view, std::string_view> reports;
  for (std::size_t at = log.find(start); at != log.npos; at = log.find(start, at + 1)) {
    const std::string_view report = between(log.substr(at), start, start);
    reports.emplace(report.substr(0, report.find('\'')), report);
  }
  return reports;
}

/// The bytes that each function in a part of ptxas's report spills.
std::map<std::string_view, int> spills_in(std::string_view report) {
  std::map<std::string_view, int> spills;
  std::string_view function;
  for (const std::string_view line : split(report, '\n')) {
    if (const std::string_view name = between(line, "Function properties for ", " "); !name.empty()) function = name;
    if (const int bytes = number_before(line, " bytes spill stores"); bytes != 0) spills[function] += bytes;
  }
  return spills;
}

bool may_call(const Ptx& ptx, std::string_view kernel, std::string_view function) {
  bool calls_indirectly = false;
  const std::set<std::string_view> called = follow_names(kernel, [&](std::string_view name) {
    const Ptx::Declaration* each = ptx.find(name);
    calls_indirectly = calls_indirectly || (each != nullptr && each->node.calls_indirectly);
    return each == nullptr || calls_indirectly ? Ptx::Words() : each->node.calls;
  });
  return calls_indirectly || called.contains(function) || ptx.find(function) == nullptr; // ptxas makes some itself.
}

/// For a link or a debugger, ptxas compiles each function on its own, into its own section. It may make several
/// versions of one, and only the relocations tell which a kernel calls.
class Cubin {
public:
  explicit Cubin(std::string_view bytes) {
    if (!bytes.empty()) read(ElfFile(bytes));
  }

  /// With what the system reserves, if that is part of the section.
  [[nodiscard]] int shared_bytes(std::string_view kernel) const {
    const auto found = shared_.find(kernel);
    return found == shared_.end() ? 0 : static_cast<int>(found->second);
  }

  [[nodiscard]] bool stands_alone(std::string_view function) const { return functions_.contains(function); }

  /// The kernel and those functions that it may call, but not the kernels that it launches.
  [[nodiscard]] std::set<std::string_view> run_by(std::string_view kernel, const Ptx& ptx) const {
    bool follows_pointers = false;
    return follow_names(kernel, [&](std::string_view function) {
      const auto own = functions_.find(function);
      if (own == functions_.end()) return Ptx::Words();
      Ptx::Words next = own->second;
      // A version of `f`, whether ptxas's or kiln's, is `f$...`.
      const Ptx::Declaration* code = ptx.find(function);
      if (code == nullptr) code = ptx.find(function.substr(0, function.rfind('$')));
      if (code != nullptr && code->node.calls_indirectly && !std::exchange(follows_pointers, true))
        for (const Ptx::Declaration& each : ptx.declarations())
          if (!each.name.empty()) std::ranges::copy(each.node.mentions, std::back_inserter(next));
      std::erase_if(next, [&](auto name) { return ptx.find(name) != nullptr && ptx.find(name)->is_kernel(); });
      return next;
    });
  }

private:
  void read(const ElfFile& file) {
    constexpr std::string_view shared = ".nv.shared.";
    for (const ElfFile::Section& section : file.sections) {
      if (section.name.starts_with(shared)) shared_[section.name.substr(shared.size())] = section.size;
      const std::size_t text = section.name.find(".text.");
      const bool relocates = section.type == SHT_REL || section.type == SHT_RELA;
      if (text == std::string_view::npos || (text != 0 && !relocates)) continue;
      SymbolGraph::Names& named = functions_[section.name.substr(text + std::strlen(".text."))];
      const std::size_t step = section.type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
      for (std::size_t at = 0; relocates && at + step <= section.bytes.size(); at += step)
        if (const std::size_t symbol = ELF64_R_SYM(record_at<Elf64_Rel>(section.bytes, at).r_info);
            symbol < file.symbols.size())
          named.push_back(file.symbols[symbol].name);
    }
  }

  std::map<std::string_view, std::uint64_t> shared_;
  std::map<std::string_view, SymbolGraph::Names> functions_; ///< With the symbols that each one names.
};

} // namespace

void read_statistics(const MachineCode& made, const Ptx& ptx, const Target& target,
                     std::vector<KernelSymbol>& kernels) {
  const std::string_view log = made.log;
  const Cubin cubin(made.cubin);
  const std::map<std::string_view, int> all_spills = spills_in(log);
  const Limits limits = limits_of(target);
  const int reserved = limits.blocks_per_cluster > 1 ? limits.shared_reserved_per_block : 0; // In the cubin from sm_90.
  auto reports = reports_in(log, "Compiling entry function '");
  auto linker_reports = reports_in(log, "Function properties for '");
  std::set<std::string_view> without_min_blocks;
  for (const std::string_view line : split(log, '\n'))
    if (has(line, "minnctapersm"))
      for (const std::string_view word : split(line, ' ')) without_min_blocks.insert(word);
  for (KernelSymbol& kernel : kernels) {
    const std::string& symbol = kernel.symbol;
    Resources& resources = kernel.resources;
    const std::string_view report = reports[symbol];
    resources.registers = leading_number(between(report, ": Used ", " registers"));
    resources.stack_bytes =
        std::max(number_before(report, " bytes stack frame"), number_before(report, " bytes cumulative"));
    // The linker's figure has the reserved bytes on some targets and not on others.
    resources.shared_bytes = std::max(number_before(report, " bytes smem"), cubin.shared_bytes(symbol) - reserved);
    if (const auto linked = between(linker_reports[symbol], "\n", "\n"); !linked.empty()) {
      resources.registers = number_before(linked, " registers");
      resources.stack_bytes = number_before(linked, " stack");
    }
    // A function that was compiled as part of the kernel is listed after it, even if it only takes the address.
    for (const auto& [function, bytes] : spills_in(report))
      if (!cubin.stands_alone(function) && may_call(ptx, symbol, function)) resources.spill_bytes += bytes;
    if (!all_spills.empty())
      for (const std::string_view function : cubin.run_by(symbol, ptx))
        if (const auto found = all_spills.find(function); found != all_spills.end() && cubin.stands_alone(function))
          resources.spill_bytes += found->second;
    if (without_min_blocks.contains(symbol)) resources.min_blocks = 0;
  }
}

} // namespace kiln::rtc::cuda
