#pragma once

#include "rtc/cuda/compiler/architecture.hpp"
#include "rtc/cuda/ir/assemble.hpp"
#include "rtc/toolchain/compiler.hpp"

namespace kiln::rtc::cuda {

/// Those that hide a warning or its number. A front end runs without them, since two warnings call for an inspection.
[[nodiscard]] bool hides_warnings(const std::string& option);
/// The log as the options ask for it.
[[nodiscard]] std::string log_for(const Codegen& codegen, std::string_view log);
/// As `Ir::defined_externs`.
[[nodiscard]] std::vector<std::string> defined_externs_in(std::string_view log);

/// The back half that NVRTC and nvcc share. They differ in their front ends, and in how they reach ptxas.
class CudaCompiler : public BackendCompiler {
public:
  [[nodiscard]] Ir link(const LinkRequest& request) final;
  [[nodiscard]] Binary assemble(const AssembleRequest& request) final;
  [[nodiscard]] Binary rebuild(const RebuildRequest& request) final;

protected:
  /// Throws UnavailableError.
  [[nodiscard]] virtual Architecture architecture_for(const Codegen& codegen) const = 0;
  /// Nothing if only nvJitLink can assemble this PTX. That works function by function, and gives other code.
  [[nodiscard]] virtual std::optional<MachineCode> ptxas(const Codegen& codegen, const std::string& ptx) const = 0;
  /// For the PTX of a link.
  [[nodiscard]] virtual std::vector<KernelSymbol> kernels_of(const LinkRequest& request, std::string& ptx) const = 0;
};

} // namespace kiln::rtc::cuda
