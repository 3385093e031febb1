#include "rtc/toolchain/compiler.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

namespace kiln::rtc {

std::string never_defined(std::string_view symbol) {
  return "error: '" + demangle_symbol(symbol) + "' is used but never defined\n";
}

std::string ModuleUnit::ptxas_flag() const { return "-Xptxas=" + join(options, " "); }

void RebuildRequest::check_symbols(std::string_view elf) const {
  std::map<std::string_view, std::uint64_t> sizes;
  for (const ElfFile file(elf); const ElfFile::Symbol& symbol : file.symbols)
    if (symbol.section != SHN_UNDEF) sizes[symbol.name] = symbol.size;
  const auto require = [&](const std::string& symbol, std::uint64_t bytes) {
    if (const auto found = sizes.find(symbol); found == sizes.end() || (bytes != 0 && found->second != bytes))
      throw Failure("error: the module's IR gives code without " + demangle_symbol(symbol) + " as it was built\n");
  };
  for (const KernelSymbol& kernel : code.symbols.kernels) require(kernel.symbol, 0);
  for (const VariableSymbol& variable : code.symbols.variables) require(variable.symbol, variable.bytes);
  if (candidate != CandidateKind::none) return;
  for (const SiteBounds& site : bounds) {
    require(site.copy(), 0);
    for (std::size_t at = 0; at < site.variants.size(); ++at) require(site.variant(at), 0);
  }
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
