#pragma once

#include "rtc/toolchain/requests.hpp"
#include "src/params/resolved.hpp"

namespace kiln::rtc {

/// One of an application's modules on one target, as it was built.
struct BuiltModule {
  std::string target{}; ///< Of the code that runs there.
  int toolkit = 0;      ///< The major version of CUDA that wrote its PTX.
  ModuleCode code{};
  std::map<std::string, params::BuiltKernel> kernels{}; ///< By symbol.
  std::string label{}; ///< What its container says of that code, to say the same of new code.
};

/// What a build needs of an application.
class Application : public params::Application {
public:
  /// Where one of `kernels` is. Several modules may have an instance of a template.
  struct Place {
    std::size_t module = 0;
    std::string symbol{};
  };

  [[nodiscard]] static const Application* of(const Program& program) {
    return static_cast<const Application*>(params::sources_of(program).application.get());
  }

  /// Null if none of its code runs on the target. Thread-safe.
  [[nodiscard]] virtual const BuiltModule* module(std::size_t index, const Target& target) const = 0;

  std::vector<std::vector<Place>> places{}; ///< For each kernel.
};

} // namespace kiln::rtc
