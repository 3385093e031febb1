#include "rtc/cuda/ir/assemble.hpp"

#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/ptx_bounds.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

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

void read_statistics(std::string_view log, KernelSymbol& kernel) {
  const std::string& symbol = kernel.symbol;
  Resources& resources = kernel.resources;
  const std::string_view report = between(log, "Compiling entry function '" + symbol + "'", "Compiling entry function");
  resources.registers = number_before(report, " registers");
  resources.stack_bytes =
      std::max(number_before(report, " bytes stack frame"), number_before(report, " bytes cumulative"));
  resources.shared_bytes = number_before(report, " bytes smem");
  // Where ptxas compiled each function on its own, only the linker knows what a kernel needs with those that it calls.
  if (const auto linked = between(between(log, "Function properties for '" + symbol + "':", "lmem"), "\n", "\n");
      !linked.empty()) {
    resources.registers = number_before(linked, " registers");
    resources.stack_bytes = number_before(linked, " stack");
    resources.shared_bytes = std::max(resources.shared_bytes, number_before(linked, " bytes smem"));
  }
  // The functions that it calls are listed after it.
  for (const std::string_view line : split(report, '\n'))
    resources.spill_bytes += number_before(line, " bytes spill stores");
  for (const std::string_view line : split(log, '\n'))
    if (has(line, "minnctapersm") && has(line, " " + symbol + " ")) resources.min_blocks = 0;
}

/// NVRTC 12 lets a kernel have too much.
void check_shared_memory(const Target& target, const KernelSymbol& kernel) {
  const int most = limits_of(target).static_shared_per_block;
  // A variant such as sm_90a may have more.
  if (kernel.resources.shared_bytes > most && target.name() == target.architecture())
    throw Failure(fmt::format("error: {} uses too much shared data: {} bytes of static shared memory, and {} allows {}",
                              source_name(kernel.symbol), kernel.resources.shared_bytes, target.name(), most));
}

} // namespace

Binary assemble(const AssembleRequest& request, const Assembler& assembler) {
  Binary binary{.symbols = request.ir.symbols, .provenance = request.ir.provenance};
  const Ptx module(request.ir.modules.at(0));
  const std::string ptx =
      with_bounds(module, binary.symbols.kernels, request.bounds, most_registers(request.codegen.options));
  MachineCode made = assembler(ptx, !undefined_in(module).empty());
  binary.extension = made.cubin.empty() ? ".ptx" : ".cubin";
  binary.code = made.cubin.empty() ? ptx : made.cubin;
  for (KernelSymbol& kernel : binary.symbols.kernels) {
    read_statistics(made.log, kernel);
    check_shared_memory(Target(request.codegen.target), kernel);
    binary.code += "\n// " + kernel.probe_symbol; // It holds the digest that loading looks for.
  }
  binary.code += '\n';
  if (request.codegen.assembly) binary.assembly = ptx;
  binary.provenance.log = without_statistics(binary.provenance.log + '\n' + made.log);
  std::ranges::move(made.tools, std::back_inserter(binary.provenance.inputs.tools));
  return binary;
}

std::string without_statistics(std::string_view log) {
  std::string rest;
  for (const std::string_view line : split(log, '\n'))
    if (!line.starts_with("ptxas info") && !line.starts_with("info  ") && !has(line, " bytes stack frame, ") &&
        !line.starts_with("Remark:"))
      rest.append(line).append("\n");
  return std::string(trim(rest));
}

} // namespace kiln::rtc::cuda
