#pragma once

#include "rtc/backend/job.hpp"

#include <memory>

namespace kiln::rtc {

/// A loaded compiler. It lives in a worker, unless the application asked for `in_process`.
class BackendCompiler {
public:
  virtual ~BackendCompiler() = default;

  /// With its version.
  [[nodiscard]] virtual std::string name() const = 0;
  /// A fault in the source is an Output that is not ok. A target that it lacks is an UnavailableError.
  [[nodiscard]] virtual Output compile(const Job& job) = 0;
  /// Makes a binary of `job.objects`, optimised as a whole. A name that none defines is an Output that is not ok.
  [[nodiscard]] virtual Output link(const Job& job) = 0;
  /// For a job that `assembles`.
  [[nodiscard]] virtual Output assemble(const Job& /*job*/) { throw UnavailableError(name() + " assembles no PTX"); }
  /// Parses the job's lead, for the jobs that follow in this process and its forks. Not ok if it cannot.
  [[nodiscard]] virtual Output precompile(const Job& /*job*/) { return {}; }
};

// Each compiler has two such functions, in the namespace of its back end. Finding runs on every warm start, in the
// application, and loads and runs nothing. Both throw UnavailableError.
namespace cuda {
[[nodiscard]] Toolchain find_toolchain();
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
