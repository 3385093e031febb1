#include "rtc/build/back_half.hpp"

#include "rtc/diagnostics/refusals.hpp"
#include "rtc/source/writer.hpp"

namespace kiln::rtc {
namespace {

/// Gathers what `check` finds of each kernel and its symbol.
template <class Check>
void check_kernels(const std::vector<const Unit*>& units, const Symbols& symbols, const Check& check) {
  std::vector<Diagnostic> faults;
  std::size_t at = 0;
  for (const Unit* unit : units)
    for (const std::size_t index : unit->kernels)
      if (const KernelSymbol& symbol = symbols.kernels.at(at++); !unit->keeps_own_bounds)
        if (std::optional<Diagnostic> fault = check(*unit, unit->kernel(index), symbol)) faults.push_back(*fault);
  if (!faults.empty()) throw InputError(std::move(faults));
}

} // namespace

AssembleRequest assembly_of(const source::Tree& tree, const std::vector<const Unit*>& units, Ir ir) {
  // The front end may have relied on the source's bound, so it is never raised.
  check_kernels(units, ir.symbols, [&](const Unit& unit, const params::Kernel& kernel, const KernelSymbol& symbol) {
    const int declared = symbol.resources.max_threads;
    const bool fits = symbol.fixes_threads ? kernel.block_size() == declared : kernel.block_size() <= declared;
    return declared == 0 || fits ? std::nullopt : std::optional(threads_do_not_fit(tree, unit, kernel, symbol));
  });
  check_kernels(units, ir.symbols, [](const Unit&, const params::Kernel& kernel, const KernelSymbol& symbol) {
    return parameter_of_another_size(kernel, symbol);
  });
  AssembleRequest request{codegen_for(*units.front()), std::move(ir)};
  request.lists_all_kernels = units.front()->keeps_own_bounds;
  for (const Unit* unit : units)
    for (const std::size_t index : unit->kernels)
      if (const params::Kernel& kernel = unit->kernel(index); unit->keeps_own_bounds)
        request.bounds.emplace_back();
      else
        request.bounds.push_back({kernel.block_size(), kernel.min_blocks, kernel.waves_per_simd, kernel.max_registers});
  return request;
}

void check_bounds_reached(const std::vector<const Unit*>& units, const Binary& binary) {
  check_kernels(units, binary.symbols, [](const Unit& unit, const params::Kernel& kernel, const KernelSymbol& symbol) {
    const Resources& real = symbol.resources;
    if (kernel.max_registers != 0 && real.registers > kernel.max_registers)
      return std::optional(bound_not_kept(unit, kernel, "max_registers", real));
    if (unit.view.settings.target().backend() == Backend::cuda && kernel.min_blocks != 0 &&
        real.min_blocks != kernel.min_blocks)
      return std::optional(bound_not_kept(unit, kernel, "min_blocks", real));
    return std::optional<Diagnostic>();
  });
}

Binary assemble(const source::Tree& tree, const std::vector<const Unit*>& units, Ir ir, Runner& runner) {
  Binary binary = runner.assemble(assembly_of(tree, units, std::move(ir)));
  check_bounds_reached(units, binary);
  return binary;
}

} // namespace kiln::rtc
