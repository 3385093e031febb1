#include "rtc/hip/compiler/hip_compiler.hpp"

#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/toolchain/llvm_module.hpp"

#include <algorithm>

namespace kiln::rtc::hip {
namespace {

AssembleRequest with_all_kernels(AssembleRequest request) {
  std::vector<KernelSymbol>& kernels = request.ir.symbols.kernels;
  for (const std::string& text : request.ir.modules)
    for (const LlvmModule module(text); const LlvmModule::Global& global : module.globals())
      if (global.is_defined && global.has(" amdgpu_kernel ") &&
          std::ranges::count(kernels, global.symbol, &KernelSymbol::symbol) == 0)
        kernels.push_back({std::string(global.symbol)});
  read_bounds(request.ir);
  request.bounds.resize(kernels.size());
  request.lists_all_kernels = false;
  return request;
}

} // namespace

Ir HipCompiler::link(const LinkRequest& request) {
  Ir ir = BackendCompiler::link(request);
  read_bounds(ir); // Another source may define a kernel.
  return ir;
}

Binary HipCompiler::assemble(const AssembleRequest& request) {
  if (request.lists_all_kernels) return assemble(with_all_kernels(request));
  Binary binary{.extension = ".hsaco", .symbols = request.ir.symbols, .provenance = request.ir.provenance};
  note_variables(request.ir.modules, binary.symbols);
  const std::vector<std::string> modules = with_bounds(request, binary.symbols.kernels);
  std::string log;
  binary.code = generate(request, modules, log);
  binary.provenance.log += readable_log(log);
  read_symbols(binary, log);
  read_grid_syncs(
      modules, [&](const std::string& module) { return optimised(request, module); }, binary.symbols.kernels);
  if (request.codegen.assembly) binary.assembly = disassemble(request.codegen, binary.code);
  return binary;
}

} // namespace kiln::rtc::hip
