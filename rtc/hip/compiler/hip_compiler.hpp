#pragma once

#include "rtc/toolchain/compiler.hpp"

namespace kiln::rtc::hip {

/// The back half that hiprtc and hipcc share. They differ in their front ends, and in how they reach LLVM and lld.
class HipCompiler : public BackendCompiler {
public:
  [[nodiscard]] Ir link(const LinkRequest& request) final;
  [[nodiscard]] Binary assemble(const AssembleRequest& request) final;

protected:
  /// A code object of the modules, which stand in for the request's. Adds to `log`, and throws Failure.
  [[nodiscard]] virtual std::string generate(const AssembleRequest& request, const std::vector<std::string>& modules,
                                             std::string& log) const = 0;
  [[nodiscard]] virtual std::string optimised(const AssembleRequest& request, const std::string& module) const = 0;
  /// Empty if nothing here can.
  [[nodiscard]] virtual std::string disassemble(const Codegen& codegen, const std::string& code) const = 0;
};

} // namespace kiln::rtc::hip
