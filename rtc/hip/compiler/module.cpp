#include "rtc/hip/compiler/module.hpp"

#include "rtc/backend/llvm_text.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "src/support/text.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::hip {

namespace {

/// comgr's folder is new for each compile.
std::string with_plain_debug_names(std::string module) {
  if (!has(module, "!DIFile(")) return module;
  std::string text;
  for (const std::string_view line : split(module, '\n'))
    text.append(line.starts_with('!') ? without_temporary_folders(std::string(line)) : line).append("\n");
  return text;
}

constexpr std::string_view grid_sync = "kiln_grid_sync";

/// The device library's function would be inlined, and leave no trace. Calls get one that the optimiser cannot see.
std::string with_opaque_grid_sync(std::string_view module) {
  std::string text;
  for (const std::string_view line : split(module, '\n'))
    text.append(line.starts_with(' ')
                    ? replace_all(std::string(line), "@__ockl_grid_sync(", fmt::format("@{}(", grid_sync))
                    : line)
        .append("\n");
  return text + fmt::format("declare void @{}()\n", grid_sync);
}

void add_mentions(std::string_view module, std::multimap<std::string, std::string>& mentions) {
  std::string_view function;
  for (const std::string_view line : split(module, '\n')) {
    if (line.starts_with("define ")) function = llvm_text::name_at(line, line.find('@'));
    for (std::size_t at = line.find('@'); line.starts_with(' ') && at != line.npos; at = line.find('@', at + 1))
      mentions.emplace(llvm_text::name_at(line, at), function);
  }
}

} // namespace

void take_module(const Job& job, std::string text, Output& output, const std::vector<std::string>& not_const) {
  Ir ir(with_plain_debug_names(std::move(text)));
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

void note_grid_syncs(const Job& job, const std::vector<std::string_view>& modules, const Optimiser& optimised,
                     Output& output) {
  const auto may_sync = [](std::string_view module) { return has(module, "@__ockl_grid_sync("); };
  if (!job.assembly || std::ranges::none_of(modules, may_sync)) return;
  // Optimised, since the `sync` of any group has a branch for the grid.
  std::multimap<std::string, std::string> callers;
  for (const std::string_view module : modules) add_mentions(optimised(with_opaque_grid_sync(module)), callers);
  std::vector<std::string> syncing{std::string(grid_sync)};
  for (std::size_t next = 0; next < syncing.size(); ++next)
    for (auto [caller, end] = callers.equal_range(syncing[next]); caller != end; ++caller)
      if (std::ranges::count(syncing, caller->second) == 0) syncing.push_back(caller->second);
  for (OutputKernel& kernel : output.kernels) kernel.syncs_grid = std::ranges::count(syncing, kernel.symbol) != 0;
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
