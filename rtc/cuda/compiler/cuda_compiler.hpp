#pragma once

#include "rtc/cuda/compiler/architecture.hpp"
#include "rtc/cuda/ir/assemble.hpp"
#include "rtc/toolchain/compiler.hpp"

namespace kiln::rtc::cuda {

/// An undefined `extern __constant__` would become a variable of its own, with only a warning.
inline constexpr const char* refuse_extern_flag = "--diag-error=20044";

/// The back half that NVRTC and nvcc share. They differ in their front ends, and in how they reach ptxas.
class CudaCompiler : public BackendCompiler {
public:
  [[nodiscard]] Ir link(const LinkRequest& request) final;
  [[nodiscard]] Binary assemble(const AssembleRequest& request) final;

protected:
  /// Throws UnavailableError.
  [[nodiscard]] virtual Architecture architecture_for(const Codegen& codegen) const = 0;
  /// Nothing if only nvJitLink can assemble this PTX. That works function by function, and gives other code.
  [[nodiscard]] virtual std::optional<MachineCode> ptxas(const Codegen& codegen, const std::string& ptx) const = 0;
  /// For the PTX of a link.
  [[nodiscard]] virtual std::vector<KernelSymbol> kernels_of(const LinkRequest& request, std::string& ptx) const = 0;
};

} // namespace kiln::rtc::cuda
