#include "rtc/cuda/ir/ptx_symbols.hpp"

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/cuda/ir/ptx_bounds.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <cstring>

namespace kiln::rtc::cuda {
namespace {

/// String literals, initial values, virtual tables and the math library's tables.
bool is_compilers_own(std::string_view symbol) {
  constexpr std::array starts{"$",         "_$",  "_ZT",      "__unnamed_",     "__cudart_",
                              "__const_$", "__T", "__nv_cvt", "kiln_addresses_"};
  return std::ranges::any_of(starts, [&](const char* start) { return symbol.starts_with(start); });
}

/// 0 for one with no plain type, such as a texture.
std::uint64_t bytes_of(const Ptx::Declaration& variable) {
  const std::vector<std::uint64_t> sizes = variable.sizes();
  return sizes.empty() ? 0 : sizes.front();
}

std::vector<std::uint64_t> parameter_bytes_of(const Ptx::Declaration& kernel) {
  std::vector<std::uint64_t> sizes;
  for (auto word = kernel.head.begin(); (word = std::find(word, kernel.head.end(), ".param")) != kernel.head.end();) {
    const auto end = std::find_if(word, kernel.head.end(), [](auto each) { return each == "," || each == ")"; });
    // Only a struct is written as an array of bytes.
    sizes.push_back(end[-1] == "]" ? leading_number<std::uint64_t>(end[-2]) : 0);
    word = end;
  }
  return sizes;
}

/// NVRTC emits a constexpr variable as it does any other. To write one would change nothing that was folded.
bool is_kept_from_host(const Ptx& ptx, const Ptx::Declaration& variable, const ConstantNames& constants) {
  const std::string name = source_name(variable.name);
  if (constants.is_wrappers(name) || constants.declares_constant(name)) return true;
  return variable.has(".global") && !variable.body.empty() && !ptx.is_referenced(variable.name, false) &&
         !constants.declares_variable(name);
}

SymbolGraph graph_of(const Ptx& ptx, const ConstantNames& constants) {
  return ptx.graph([&](const Ptx::Declaration& variable) {
    const std::string name = source_name(variable.name);
    // cuRAND only reads its tables, which it does not declare const.
    if (name.starts_with("precalc_xorwow_") || name.starts_with("mrg32k3aM")) return true;
    // What initialises a local variable is named after its function, and has no name of its own.
    return is_compilers_own(variable.name) || constants.is_wrappers(name) || name.ends_with(')');
  });
}

void require_definitions(const Ptx& ptx, const std::vector<KernelSymbol>& kernels) {
  std::string log;
  for (const std::string_view symbol : undefined_in(ptx))
    if (!symbol.starts_with("cuda") && !symbol.starts_with("__cuda")) log += never_defined(symbol); // libcudadevrt's.
  for (const KernelSymbol& kernel : kernels) {
    const Ptx::Declaration* entry = ptx.find(kernel.symbol);
    if (entry == nullptr || !entry->is_kernel() || entry->body.empty())
      log += "error: " + source_name(kernel.symbol) + " is not a defined __global__ function\n";
    // The linker renames one of the two, and does not say which.
    else if (has(ptx.text(), ".entry " + kernel.symbol + "$"))
      log += "error: two of the linked sources have a kernel " + source_name(kernel.symbol) +
             R"(, and NVRTC gives both one name; rename one, or set "compiler": "full")" + '\n';
  }
  if (!log.empty()) throw Failure(log);
}

void note_block_use(const Ptx& module, const SymbolGraph& graph, KernelSymbol& kernel) {
  constexpr std::array registers{std::pair("%tid.", "threadIdx."), std::pair("%ctaid.", "blockIdx."),
                                 std::pair("%ntid.", "blockDim."), std::pair("%nctaid.", "gridDim.")};
  std::set<std::string> reads;
  for (const std::string_view name : graph.reachable({kernel.symbol})) {
    const Ptx::Declaration& each = *module.find(name);
    kernel.has_static_shared |= (each.has(".shared") && !each.has(".extern")) || has(each.body, ".shared .align");
    if (has_any(each.body, {"bar.sync", "barrier.sync", "bar.red"})) reads.insert("barrier");
    for (const auto& [special, variable] : registers)
      for (std::size_t at = 0; (at = each.body.find(special, at)) != std::string_view::npos;)
        reads.insert(std::string(variable).append(each.body.substr(at += std::strlen(special), 1)));
  }
  kernel.reads.assign(reads.begin(), reads.end());
}

} // namespace

std::vector<KernelSymbol> take_tables(std::string& ptx, const std::vector<SourceKernel>& kernels) {
  const Ptx module(ptx);
  std::vector<KernelSymbol> symbols;
  std::vector<Edit> edits;
  for (const SourceKernel& kernel : kernels) {
    const Ptx::Declaration* table = module.find(address_table(kernel));
    if (table == nullptr || table->node.mentions.size() != 2)
      throw Failure("error: " + kernel.entry + " is not a defined __global__ function");
    symbols.push_back({std::string(table->node.mentions[0]), std::string(table->node.mentions[1])});
    // A debugger's tables refer to it, so there it is only emptied.
    const bool stays = module.is_referenced(table->name);
    edits.push_back(replacing(ptx, stays ? table->body : table->text, stays ? ";" : ""));
  }
  ptx = apply_edits(ptx, edits);
  return symbols;
}

Ir ir_of(std::string_view ptx, std::vector<KernelSymbol> kernels, const ConstantNames& constants, bool reports_uses) {
  const Ptx module(ptx);
  require_definitions(module, kernels);
  Ir ir;
  std::vector<Edit> edits;
  for (const Ptx::Declaration& each : module.declarations()) {
    // A debugger's tables refer to each function's labels.
    if (each.is_kernel() && has(each.name, "10kiln_probeI") && !has(ptx, ".debug_info"))
      edits.push_back(replacing(ptx, each.text, ""));
    if (!each.is_variable() || each.has(".extern") || is_compilers_own(each.name)) continue;
    const std::string name = source_name(each.name);
    const bool is_used = module.is_referenced(each.name, false);
    if (is_kept_from_host(module, each, constants)) {
      if (!module.is_referenced(each.name)) edits.push_back(replacing(ptx, each.text, ""));
    } else if (!name.starts_with("__") && !has(name, ")::") && !name.ends_with(')')) {
      ir.symbols.variables.push_back(
          {name, std::string(each.name), bytes_of(each), each.has(".const"), each.has(".weak") && is_used});
    }
  }
  for (KernelSymbol& kernel : kernels) {
    read_bounds(*module.find(kernel.symbol), kernel);
    kernel.syncs_grid = module.syncs_grid(kernel.symbol);
  }
  const SymbolGraph graph = graph_of(module, constants);
  if (reports_uses) ir.symbols.uses = graph.uses(symbols_of(kernels), source_name);
  ir.symbols.kernels = std::move(kernels);
  for (KernelSymbol& kernel : ir.symbols.kernels)
    kernel.parameter_bytes = parameter_bytes_of(*module.find(kernel.symbol));
  if (!ir.symbols.variables.empty()) graph.note_variables(ir.symbols);
  for (KernelSymbol& kernel : ir.symbols.kernels) note_block_use(module, graph, kernel);
  ir.modules = {apply_edits(ptx, edits)};
  return ir;
}

Inspection inspection_of(std::string_view ptx, const std::vector<KernelSymbol>& kernels,
                         const ConstantNames& constants) {
  const Ptx module(ptx);
  Inspection found;
  SymbolGraph::Names roots = symbols_of(kernels);
  for (const Ptx::Declaration& each : module.declarations()) {
    if (each.has(".extern") || each.name.empty()) continue;
    // Other sources can reach what is visible. A weak variable is in each source that uses it.
    if (kernels.empty() && (each.has(".visible") || (!each.is_variable() && !each.body.empty())))
      roots.push_back(each.name);
    if (each.is_kernel()) found.names.push_back(source_name(each.name));
    if (each.is_variable()) found.names.push_back(source_name(each.name) + '[' + std::to_string(bytes_of(each)) + ']');
  }
  SymbolGraph graph = graph_of(module, constants);
  for (const Ptx::Declaration& each : module.declarations())
    if (kernels.empty() && each.is_variable() && module.find(each.name)->has(".extern")) graph[each.name] = {};
  found.uses = graph.uses(roots, source_name);
  for (const std::string_view symbol : graph.reachable(roots)) {
    const Ptx::Declaration& each = *module.find(symbol);
    if (each.calls_null) found.host_callers.push_back(source_name(symbol));
    if (each.is_variable() && each.has(".extern")) found.extern_variables.emplace_back(symbol);
  }
  return found;
}

bool ignores_a_parameter(std::string_view ptx, const std::vector<KernelSymbol>& kernels) {
  const Ptx module(ptx);
  return std::ranges::any_of(kernels, [&](const KernelSymbol& kernel) {
    const Ptx::Declaration& entry = *module.find(kernel.symbol);
    return std::ranges::any_of(entry.head, [&](auto word) { return has(word, "_param_") && !has(entry.body, word); });
  });
}

std::vector<ListedKernel> kernels_in(std::string_view ptx) {
  const Ptx module(ptx);
  std::vector<ListedKernel> kernels;
  for (const Ptx::Declaration& each : module.declarations())
    if (each.is_kernel() && !each.body.empty())
      kernels.push_back({std::string(each.name), source_name(each.name), std::string(module.file(each.file))});
  return kernels;
}

} // namespace kiln::rtc::cuda
