#pragma once

#include "rtc/toolchain/requests.hpp"

#include <memory>

namespace kiln::rtc {

/// A loaded compiler. It lives in a worker, unless the application asked for `in_process`. Each call runs one stage,
/// once. It throws Failure for a fault in the code, and UnavailableError for a target that it lacks.
class BackendCompiler {
public:
  virtual ~BackendCompiler() = default;

  /// With its version.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Ir front_end(const SourceSet& source) = 0;
  /// Unless overridden it only gathers the modules, for `assemble` to join.
  [[nodiscard]] virtual Ir link(const LinkRequest& request);
  /// Gives the kernels their bounds, and generates the code.
  [[nodiscard]] virtual Binary assemble(const AssembleRequest& request) = 0;

  [[nodiscard]] virtual Binary rebuild(const RebuildRequest& /*request*/) {
    throw Failure(name() + " does not rebuild an application's modules");
  }
  [[nodiscard]] virtual Inspection inspect(const SourceSet& /*source*/) {
    throw Failure(name() + " needs no inspection");
  }
  /// Parses the prefix, for the sources that follow in this process and its forks.
  virtual void precompile(const SourceSet& /*source*/) { throw Failure(name() + " has no precompiled headers"); }
};

// Each compiler has two such functions, in the namespace of its back end. Finding runs on every warm start, in the
// application, and loads and runs nothing. Both throw UnavailableError.
namespace cuda {
[[nodiscard]] Toolchain find_toolchain();
/// The NVRTC of that major version if there is one, else any but one after `newest`.
[[nodiscard]] Toolchain find_assembler(int wanted, int newest);
[[nodiscard]] std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain);
[[nodiscard]] Toolchain find_full_toolchain();
[[nodiscard]] std::unique_ptr<BackendCompiler> open_full_compiler(const Toolchain& toolchain);
} // namespace cuda
namespace hip {
[[nodiscard]] Toolchain find_toolchain();
[[nodiscard]] std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain);
[[nodiscard]] Toolchain find_full_toolchain();
[[nodiscard]] std::unique_ptr<BackendCompiler> open_full_compiler(const Toolchain& toolchain);
} // namespace hip
namespace cpu {
[[nodiscard]] Toolchain find_toolchain();
[[nodiscard]] std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain);
} // namespace cpu

} // namespace kiln::rtc
