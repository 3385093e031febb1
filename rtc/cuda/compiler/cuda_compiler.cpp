#include "rtc/cuda/compiler/cuda_compiler.hpp"

#include "rtc/cuda/compiler/linker.hpp"
#include "rtc/cuda/ir/fatbin.hpp"
#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/cuda/ir/ptx_symbols.hpp"
#include "rtc/cuda/ir/rebuild.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::cuda {

namespace {

bool is_quiet(const std::string& option) { return option == "-w" || option == "--disable-warnings"; }

AssembleRequest with_all_kernels(AssembleRequest request) {
  std::vector<KernelSymbol>& kernels = request.ir.symbols.kernels;
  const Ptx ptx(request.ir.modules.at(0));
  for (const Ptx::Declaration& each : ptx.declarations())
    if (each.is_kernel() && !each.body.empty() && std::ranges::count(kernels, each.name, &KernelSymbol::symbol) == 0)
      kernels.push_back({.symbol = std::string(each.name), .syncs_grid = ptx.syncs_grid(each.name)});
  request.bounds.resize(kernels.size());
  request.lists_all_kernels = false;
  return request;
}

} // namespace

bool hides_warnings(const std::string& option) {
  return is_quiet(option) || option.ends_with("no-display-error-number") || option == "-no-err-no";
}

std::string log_for(const Codegen& codegen, std::string_view log) {
  return std::ranges::any_of(codegen.options, is_quiet) ? "" : without_statistics(log);
}

std::vector<std::string> defined_externs_in(std::string_view log) {
  constexpr std::string_view before = "#20044-D: extern declaration of the entity ";
  std::vector<std::string> names;
  for (const std::string_view line : split(log, '\n'))
    if (const std::size_t at = line.find(before); at != line.npos)
      names.emplace_back(line.substr(0, line.rfind(" is treated")).substr(at + before.size()));
  return names;
}

Ir CudaCompiler::link(const LinkRequest& request) {
  const Linker linker(request.codegen, architecture_for(request.codegen), name());
  std::string log;
  std::string ptx = linker.link(request, log);
  std::vector<KernelSymbol> kernels = kernels_of(request, ptx);
  Ir ir = ir_of(ptx, std::move(kernels), request.constants, false);
  ir.is_linked = true;
  ir.provenance = {.compiler = name(), .log = without_statistics(log), .inputs = {.tools = linker.files()}};
  // nvcc's ptxas is among them.
  std::ranges::copy(request.objects.front().provenance.inputs.tools, std::back_inserter(ir.provenance.inputs.tools));
  return ir;
}

Binary CudaCompiler::assemble(const AssembleRequest& request) {
  if (request.lists_all_kernels) return assemble(with_all_kernels(request));
  const Architecture architecture = architecture_for(request.codegen);
  Binary binary = cuda::assemble(request, [&](const std::string& ptx, bool needs_runtime) {
    if (architecture.ptx) return MachineCode{};
    const auto linker = [&] { return Linker(request.codegen, architecture, name()); };
    const bool needs_linker = needs_runtime || (request.ir.is_linked && linker().is_newer_than_compiler());
    std::optional<MachineCode> made = needs_linker ? std::nullopt : ptxas(request.codegen, ptx);
    return made ? std::move(*made) : linker().assemble(ptx, needs_runtime);
  });
  std::ranges::copy(architecture.notices, std::back_inserter(binary.provenance.notices));
  return binary;
}

Binary CudaCompiler::rebuild(const RebuildRequest& request) {
  const Architecture architecture = architecture_for(request.codegen);
  if (architecture.ptx) throw UnavailableError(name() + " is older than " + request.codegen.target);
  Binary binary = cuda::rebuild(request, [&](std::vector<ModuleUnit> units) {
    Codegen codegen = request.codegen;
    std::string log;
    for (ModuleUnit& unit : units) {
      if (unit.ir.empty()) continue;
      Codegen own = request.codegen;
      own.options = {unit.ptxas_flag()};
      std::optional<MachineCode> made = ptxas(own, unit.ir);
      if (made && !request.code.is_linked) return std::move(*made);
      if (made) unit = {.object = fatbin_of({cubin_image(made->cubin, own.target)})};
      if (made) log += made->log + '\n';
      // nvJitLink takes one set of options for all that is left to it.
      if (!made && !codegen.options.empty() && codegen.options != own.options)
        throw Failure(
            "error: the module's sources have different options for ptxas, and only nvJitLink can assemble them");
      if (!made) codegen = own;
    }
    MachineCode linked = Linker(codegen, architecture, name()).relink(as_fatbins(units));
    linked.log.insert(0, log);
    return linked;
  });
  binary.provenance.compiler = name();
  return binary;
}

} // namespace kiln::rtc::cuda
