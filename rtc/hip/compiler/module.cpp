#include "rtc/hip/compiler/module.hpp"

#include "rtc/backend/llvm_text.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/ir.hpp"

#include <elf.h>

#include <algorithm>

namespace kiln::rtc::hip {

void take_module(const Job& job, std::string text, Output& output, const std::vector<std::string>& not_const) {
  Ir ir(std::move(text));
  // Two entries may be one function, which then needs the larger bound.
  std::multimap<int, std::pair<std::string, int>, std::greater<>> bounds;
  for (const JobKernel& kernel : job.kernels) {
    std::vector<std::string> symbols = ir.table(address_table(kernel));
    symbols.resize(2);
    if (kernel.bound_threads != 0) bounds.emplace(kernel.bound_threads, std::pair(symbols[0], kernel.second_bound));
    output.kernels.push_back({symbols[0], symbols[1]});
  }
  for (const auto& [threads, rest] : bounds) ir.add_bounds(rest.first, threads, rest.second);
  for (OutputKernel& kernel : output.kernels) kernel.resources = ir.bounds(kernel.symbol);
  if (job.reports_state()) output.state = ir.state();
  ir.export_variables(job.name, not_const);
  output.variables = ir.variables();
  output.extension = ".ll";
  output.code = std::move(ir).take();
  output.ok = true;
}

void note_uses(const Job& job, const Optimiser& optimised, Output& output) {
  if (!job.reports_uses && !job.reports_state()) return;
  const std::string module = optimised(llvm_text::with_variables_kept(output.code));
  output.uses = llvm_text::flow_of(module).uses(symbols_of(output), job.relocatable, source_name);
}

Output joined(const std::vector<Output>& objects) {
  Output output{.compiler = objects.front().compiler, .tools = objects.front().tools};
  for (const Output& object : objects) {
    std::ranges::copy(object.kernels, std::back_inserter(output.kernels));
    for (const OutputVariable& variable : object.variables)
      if (std::ranges::count(output.variables, variable.symbol, &OutputVariable::symbol) == 0)
        output.variables.push_back(variable);
  }
  return output;
}

void take_code_object(const Job& job, std::string code, std::string_view log, Output& output) {
  output.ok = true;
  output.extension = ".hsaco";
  output.code = std::move(code);
  describe_kernels(job, log, output);
  const ElfFile file(output.code);
  for (OutputVariable& variable : output.variables)
    for (const ElfFile::Symbol& symbol : file.symbols)
      if (symbol.name == variable.symbol && symbol.binding != STB_LOCAL) variable.bytes = symbol.size;
  std::erase_if(output.variables, [](const OutputVariable& variable) { return variable.bytes == 0; });
}

} // namespace kiln::rtc::hip
