#include "rtc/cuda/ir/rebuild.hpp"

#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/cubin.hpp"
#include "rtc/cuda/ir/fatbin.hpp"
#include "rtc/cuda/ir/ptx_bounds.hpp"
#include "rtc/cuda/ir/statistics.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::cuda {

Binary rebuild(const RebuildRequest& request,
               const std::function<MachineCode(const std::vector<ModuleUnit>&)>& assembler) {
  std::vector<ModuleUnit> units = request.code.units;
  std::string text;
  for (ModuleUnit& unit : units) {
    if (unit.ir.empty()) continue;
    const Ptx ptx(unit.ir);
    const bool is_touched =
        std::ranges::any_of(request.bounds, [&](const SiteBounds& site) { return ptx.find(site.symbol) != nullptr; });
    const int registers = most_registers({unit.ptxas_flag()});
    if (!is_touched && !request.with_figures && !unit.object.empty())
      unit.ir.clear();
    else if (request.candidate != CandidateKind::none)
      text += unit.ir = with_candidate(ptx, request, registers);
    else
      text += unit.ir = with_site_bounds(ptx, request.bounds, registers);
  }
  MachineCode made = assembler(units);
  request.check_symbols(made.cubin);

  const Ptx all(text);
  const Target target(request.codegen.target);
  Binary binary{.extension = ".cubin", .symbols = request.code.symbols};
  for (KernelSymbol& kernel : binary.symbols.kernels)
    if (const Ptx::Declaration* entry = all.find(kernel.symbol))
      kernel.resources.min_blocks = bound_in(*entry, ".minnctapersm");
  read_statistics(made, all, target, binary.symbols.kernels);
  // The driver reports nothing of a compile that it finds in its own cache.
  std::map<std::string, KernelSymbol> real = kernels_in_cubin(ElfFile(made.cubin), target);
  for (KernelSymbol& kernel : binary.symbols.kernels) {
    const Resources reported = std::exchange(kernel.resources, real[kernel.symbol].resources);
    kernel.resources.spill_bytes = reported.spill_bytes;
    kernel.resources.min_blocks = reported.min_blocks;
  }
  binary.code = std::move(made.cubin);
  if (request.codegen.assembly) binary.assembly = text;
  binary.provenance.inputs.tools = std::move(made.tools);
  return binary;
}

std::vector<std::string> as_fatbins(const std::vector<ModuleUnit>& units) {
  return transformed(units, [](const ModuleUnit& unit) {
    return unit.ir.empty() ? unit.object : fatbin_of({ptx_image(unit.ir, join(unit.options, " "))});
  });
}

} // namespace kiln::rtc::cuda
