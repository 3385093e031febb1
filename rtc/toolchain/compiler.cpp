#include "rtc/toolchain/compiler.hpp"

#include "rtc/toolchain/elf.hpp"

#include <algorithm>

namespace kiln::rtc {

std::string never_defined(std::string_view symbol) {
  return "error: '" + demangle_symbol(symbol) + "' is used but never defined\n";
}

Ir BackendCompiler::link(const LinkRequest& request) {
  const Ir& first = request.objects.front();
  Ir ir{.provenance = {.compiler = first.provenance.compiler, .inputs = {.tools = first.provenance.inputs.tools}},
        .hints = first.hints,
        .is_linked = true};
  for (const Ir& object : request.objects) {
    std::ranges::copy(object.modules, std::back_inserter(ir.modules));
    std::ranges::copy(object.symbols.kernels, std::back_inserter(ir.symbols.kernels));
    for (const VariableSymbol& variable : object.symbols.variables)
      if (std::ranges::count(ir.symbols.variables, variable.symbol, &VariableSymbol::symbol) == 0)
        ir.symbols.variables.push_back(variable);
  }
  return ir;
}

} // namespace kiln::rtc
