#include "rtc/hip/compiler/ir.hpp"

#include "rtc/hip/compiler/log.hpp"
#include "rtc/toolchain/llvm_module.hpp"
#include "rtc/toolchain/symbol_graph.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <regex>

namespace kiln::rtc::hip {
namespace {

using Global = LlvmModule::Global;

constexpr std::string_view threads_key = "amdgpu-flat-work-group-size";
constexpr std::string_view waves_key = "amdgpu-waves-per-eu";
constexpr std::string_view registers_key = "amdgpu-num-vgpr";
constexpr std::string_view unbounded = "1,1021";

std::string attribute(std::string_view key, std::string_view value) { return fmt::format(R"("{}"="{}")", key, value); }

/// Empty if the attributes lack it.
std::string_view value_in(std::string_view attributes, std::string_view key) {
  const std::string opening = fmt::format(R"("{}"=")", key);
  const std::size_t at = attributes.find(opening);
  return at == attributes.npos ? "" : split(attributes.substr(at + opening.size()), '"').front();
}

bool in_constant_memory(const Global& global) { return global.has("addrspace(4)"); }
bool is_in_memory(const Global& global) {
  return !global.is_function && !global.has("appending") && (global.has("addrspace(1)") || in_constant_memory(global));
}

/// Not the device library's, the compiler's or kiln's. It may be a static local.
bool is_the_sources(const Global& global) {
  constexpr std::array others{"_ZG",     "_ZT",    "llvm.",  ".",     "__hip", "__oc",
                              "__const", "__kiln", "__llvm", "__cxa", "__dso", "kiln_addresses_"};
  const std::string name = source_name_of_llvm(global.symbol);
  return !global.symbol.empty() && !is_digit(global.symbol.front()) &&
         std::ranges::none_of(
             others, [&](const char* start) { return global.symbol.starts_with(start) || name.starts_with(start); });
}

bool has_a_name_outside(const Global& global) {
  return is_in_memory(global) && global.is_defined && is_the_sources(global) && !global.symbol.starts_with("_ZZ") &&
         !global.symbol.ends_with(".managed") && !has(source_name_of_llvm(global.symbol), ".");
}

bool is_listed_as_used(const LlvmModule& module, const Global& global) {
  const Global* used = module.find("llvm.compiler.used");
  return used != nullptr && std::ranges::count(used->mentions, global.symbol) != 0;
}

/// hiprtc 7 calls every `static __constant__` const. The prelude has a sample, and lists them all as used.
bool may_be_miscalled(const LlvmModule& module, const Global& global) {
  const Global* sample = module.find("__kiln_sample_constant");
  return sample != nullptr && sample->head.ends_with(" constant") && is_listed_as_used(module, global);
}

/// So that the host can reach the `static` variables, which the optimiser would replace with their initial values.
std::string with_variables_exported(const LlvmModule& module, const SourceSet& source) {
  return module.with_variables_exported(
      [&](const Global& global) -> std::string {
        if (!has_a_name_outside(global)) return "";
        const std::string name = source_name_of_llvm(global.symbol);
        if (global.is_const() && (!may_be_miscalled(module, global) || source.constants.declares_constant(name)))
          return "";
        return fmt::format(" protected addrspace({}) externally_initialized global",
                           in_constant_memory(global) ? 4 : 1);
      },
      source.name);
}

SymbolGraph::Node node_of(const Global& global) {
  return {.calls = global.calls, .mentions = global.mentions, .calls_indirectly = global.calls_indirectly};
}

/// clang also puts a const variable with a mutable member in constant memory, and a `static __constant__` looks the
/// same. In doubt it counts as writable.
bool is_writable(const LlvmModule& module, const Global& global, const ConstantNames& names) {
  if (!is_in_memory(global) || global.is_const()) return false;
  return !in_constant_memory(global) ||
         (global.is_defined && !global.has("externally_initialized") && !is_listed_as_used(module, global) &&
          !names.declares_variable(source_name_of_llvm(global.symbol)));
}

std::vector<Use> uses_in(const LlvmModule& module, const std::vector<KernelSymbol>& kernels,
                         const ConstantNames& names) {
  SymbolGraph graph;
  SymbolGraph::Names roots = symbols_of(kernels);
  for (const Global& global : module.globals()) {
    if (kernels.empty() && !global.is_defined) continue;
    SymbolGraph::Node& node = graph[global.symbol] = node_of(global);
    if (!is_the_sources(global) || global.has(" amdgpu_kernel ")) continue;
    if (global.is_function) node.kind = SymbolGraph::Kind::function;
    if (is_writable(module, global, names)) node.kind = SymbolGraph::Kind::writable;
    if (kernels.empty()) roots.push_back(global.symbol);
  }
  return graph.uses(roots, source_name_of_llvm);
}

/// comgr's folder is new for each compile.
std::string with_plain_debug_names(std::string module) {
  if (!has(module, "!DIFile(")) return module;
  std::string text;
  for (const std::string_view line : split(module, '\n'))
    text.append(has(line, "!DIFile(") ? without_temporary_folders(std::string(line)) : line).append("\n");
  return text;
}

Resources bounds_in(std::string_view attributes) {
  const std::string_view range = value_in(attributes, threads_key);
  return {.max_threads = range == unbounded ? 0 : leading_number(range.substr(range.find(',') + 1)),
          .waves_per_simd = leading_number(value_in(attributes, waves_key))};
}

std::string attributes_with(std::string attributes, const Bounds& bounds, std::string_view target) {
  const auto set = [&](std::string_view key, int bound, const std::string& value) {
    if (bound != 0) attributes = replace_all(attributes, attribute(key, value_in(attributes, key)), "");
    if (bound > 0) attributes += attribute(key, value) + ' ';
  };
  // Where accumulation registers share the file, LLVM doubles the number.
  const bool shares_file = target.starts_with("gfx90a") || target.starts_with("gfx94") || target.starts_with("gfx95");
  set(threads_key, bounds.threads, fmt::format("1,{}", bounds.threads));
  set(waves_key, bounds.waves_per_simd, std::to_string(bounds.waves_per_simd));
  set(registers_key, bounds.max_registers, std::to_string(bounds.max_registers / (shares_file ? 2 : 1)));
  return attributes;
}

/// A debugger's description belongs to one function alone, so the copy has none.
std::string copy_of(const Global& kernel, const std::string& symbol, const std::string& group) {
  static const std::regex not_shared(R"(,? !(dbg|llvm\.loop) ![0-9]+| comdat(\([^)]*\))?)");
  const std::string text = apply_edits(kernel.text, {replacing(kernel.text, kernel.symbol, symbol),
                                                     replacing(kernel.text, kernel.attribute_group, group)});
  std::string copy;
  for (const std::string_view line : split(text, '\n'))
    if (!has(line, "@llvm.dbg.") && !has(line, "#dbg_"))
      copy += std::regex_replace(std::string(line), not_shared, "") + '\n';
  return copy;
}

constexpr std::string_view grid_sync = "__ockl_grid_sync";

/// The `sync` of a `thread_group` has a branch for the grid, which a kernel takes only if it asks for that group.
std::vector<KernelSymbol*> may_sync_grid(const std::vector<std::string>& modules, std::vector<KernelSymbol>& kernels) {
  SymbolGraph graph;
  graph[grid_sync] = {};
  for (const std::string& text : modules)
    for (const LlvmModule module(text); const Global& global : module.globals())
      if (global.is_defined) graph[global.symbol] = node_of(global);
  std::vector<KernelSymbol*> found;
  for (KernelSymbol& kernel : kernels) {
    const SymbolGraph::Names reached = graph.reachable({kernel.symbol});
    const auto reaches = [&](std::string_view part) {
      return std::ranges::any_of(reached, [&](std::string_view symbol) { return has(symbol, part); });
    };
    if (reaches(grid_sync) && (reaches("9this_gridEv") || !reaches("12thread_group4syncEv"))) found.push_back(&kernel);
  }
  return found;
}

} // namespace

Ir ir_of(std::string module, const SourceSet& source) {
  module = with_plain_debug_names(std::move(module));
  const LlvmModule original(module);
  Ir ir{.modules = {with_variables_exported(original, source)}};
  const LlvmModule exported(ir.modules[0]);
  for (const SourceKernel& kernel : source.kernels) {
    const Global* table = exported.find(address_table(kernel));
    if (table == nullptr || table->mentions.size() != 2)
      throw Failure("error: " + kernel.entry + " is not a __global__ function\n");
    if (const Global* function = exported.find(table->mentions[0]);
        !source.relocatable && (function == nullptr || !function->is_defined))
      throw Failure(never_defined(table->mentions[0]));
    ir.symbols.kernels.push_back({std::string(table->mentions[0]), std::string(table->mentions[1])});
  }
  for (const Global& global : exported.globals())
    if (global.has("externally_initialized") && has_a_name_outside(global))
      ir.symbols.variables.push_back({.name = source_name_of_llvm(global.symbol),
                                      .symbol = std::string(global.symbol),
                                      .constant = in_constant_memory(global),
                                      .is_inline = global.has(" linkonce") || global.has(" weak")});
  if (source.reports_uses) ir.symbols.uses = uses_in(original, ir.symbols.kernels, source.constants);
  read_bounds(ir);
  return ir;
}

void read_bounds(Ir& ir) {
  for (const std::string& text : ir.modules) {
    const LlvmModule module(text);
    for (KernelSymbol& kernel : ir.symbols.kernels)
      if (const Global* function = module.find(kernel.symbol); function != nullptr && function->is_defined)
        kernel.resources = bounds_in(module.attributes(*function));
  }
}

void note_variables(const std::vector<std::string>& modules, Symbols& symbols) {
  if (symbols.variables.empty()) return;
  SymbolGraph graph;
  for (const std::string& text : modules)
    for (const LlvmModule module(text); const Global& global : module.globals())
      if (global.is_defined) graph[global.symbol] = node_of(global);
  graph.note_variables(symbols);
}

std::vector<std::string> with_bounds(const AssembleRequest& request, std::vector<KernelSymbol>& kernels) {
  const std::vector<KernelSymbol>& declared = request.ir.symbols.kernels;
  std::vector<std::string> modules;
  // Each module that has a template's instance is changed alike, since the link keeps any one of them.
  for (const std::string& text : request.ir.modules) {
    const LlvmModule module(text);
    std::vector<Edit> edits;
    std::string added;
    std::map<const Global*, std::map<std::string, std::string>> symbols; // By their attributes.
    for (std::size_t at = 0; at < kernels.size(); ++at) {
      const Global* function = module.find(declared[at].symbol);
      const Bounds& bounds = request.bounds.at(at);
      if (function == nullptr || !function->is_defined || !function->has(" amdgpu_kernel ") || bounds.threads == 0)
        continue;
      const std::string own =
          attributes_with(std::string(module.attributes(*function)), bounds, request.codegen.target);
      const auto [known, is_new] = symbols[function].try_emplace(own, declared[at].symbol);
      if (is_new) {
        // Other kernels share its group, so it gets one of its own. None has the text's length for its number yet.
        const std::string group = std::to_string(text.size() + at);
        if (symbols[function].size() == 1)
          edits.push_back(replacing(text, function->attribute_group, group));
        else
          added += copy_of(*function, known->second += ".copy." + std::to_string(at), group);
        added += fmt::format("attributes #{} = {{{}}}\n", group, own);
      }
      kernels[at].symbol = known->second;
      kernels[at].resources = bounds_in(own);
    }
    modules.push_back(replace_all(apply_edits(text, edits) + added, attribute(threads_key, unbounded),
                                  attribute(threads_key, "1,1024")));
  }
  return modules;
}

std::string with_site_bounds(const std::string& text, const RebuildRequest& request) {
  const LlvmModule module(text);
  std::vector<Edit> edits;
  std::string added;
  for (const SiteBounds& site : request.bounds) {
    const Global* function = module.find(site.symbol);
    if (function == nullptr || !function->is_defined) continue;
    const std::string group = std::to_string(text.size() + edits.size());
    edits.push_back(replacing(text, function->attribute_group, group));
    std::string copy = copy_of(*function, site.copy(), std::string(function->attribute_group));
    // Without its comdat, an instance that several sources have would be defined twice.
    if (!has(function->head, "weak") && !has(function->head, "linkonce")) copy.insert(copy.find(' '), " weak");
    added += copy + fmt::format("attributes #{} = {{{}}}\n", group,
                                attributes_with(std::string(module.attributes(*function)), site.bounds,
                                                request.codegen.target));
  }
  // clang embeds a module without this list, which keeps the variables that only the host uses.
  std::vector<std::string> used;
  for (const VariableSymbol& variable : request.code.symbols.variables)
    if (const Global* own = module.find(variable.symbol); own != nullptr && is_in_memory(*own))
      used.push_back(fmt::format(R"(ptr addrspacecast (ptr addrspace({}) @"{}" to ptr))",
                                 in_constant_memory(*own) ? 4 : 1, own->symbol));
  if (!used.empty() && module.find("llvm.compiler.used") == nullptr)
    added +=
        fmt::format("@llvm.compiler.used = appending addrspace(1) global [{} x ptr] [{}], section \"llvm.metadata\"\n",
                    used.size(), join(used, ", "));
  return apply_edits(text, edits) + added;
}

void read_grid_syncs(const std::vector<std::string>& modules,
                     const std::function<std::string(const std::string&)>& optimised,
                     std::vector<KernelSymbol>& kernels) {
  constexpr std::string_view opaque = "kiln_grid_sync";
  if (std::ranges::none_of(modules, [&](const std::string& text) { return has(text, grid_sync); })) return;
  const std::vector<KernelSymbol*> suspects = may_sync_grid(modules, kernels);
  if (suspects.empty()) return;
  // The optimiser knows which group is which. The device library's function would be inlined and leave no trace, so
  // calls get one that the optimiser cannot see.
  std::deque<std::string> texts;
  SymbolGraph graph;
  for (const std::string& text : modules) {
    std::vector<Edit> edits;
    for (const LlvmModule module(text); const Global& global : module.globals())
      for (const std::string_view callee : global.calls)
        if (callee == grid_sync) edits.push_back(replacing(text, callee, std::string(opaque)));
    texts.push_back(optimised(apply_edits(text, edits) + fmt::format("declare void @{}()\n", opaque)));
    for (const LlvmModule module(texts.back()); const Global& global : module.globals())
      if (global.is_defined || global.symbol == opaque) graph[global.symbol] = node_of(global);
  }
  for (KernelSymbol* kernel : suspects)
    kernel->syncs_grid = std::ranges::count(graph.reachable({kernel->symbol}), opaque) != 0;
}

} // namespace kiln::rtc::hip
