#pragma once

#include <kiln/image.hpp>
#include <kiln/options.hpp>

namespace kiln {

namespace detail {
struct RunningBuild;
class Scheduler;
} // namespace detail

/// A compile in progress. Usable from any thread; dropping it cancels what is left.
class KILN_API Compilation {
public:
  Compilation(Compilation&&) noexcept;
  Compilation& operator=(Compilation&&) noexcept;
  ~Compilation();

  /// Waits. Throws InputError, CompileError, UnavailableError or CancelledError.
  [[nodiscard]] Image get() const;
  /// Waits, and gives the kernels that did compile. Throws as `get()` does if none could be tried.
  [[nodiscard]] Image partial() const;
  /// Whether it ended within `time`.
  [[nodiscard]] bool wait_for(std::chrono::milliseconds time) const;
  [[nodiscard]] CompileProgress progress() const;
  /// Ends its running compiles too. What has finished stays in the cache.
  void cancel() noexcept;

private:
  friend class Compiler;
  explicit Compilation(std::unique_ptr<detail::RunningBuild> impl);
  std::unique_ptr<detail::RunningBuild> impl_;
};

/// Workers and a cache, kept for many compiles. Thread-safe. Workers start at the first miss, and end
/// with the last copy of this object and of its compilations. Earlier compilations are served first.
class KILN_API Compiler {
public:
  explicit Compiler(CompileOptions options = {});

  /// Returns at once. With `kernels`, it builds only the binaries that hold those.
  [[nodiscard]] Compilation start(const Settings& settings, std::vector<std::string> kernels = {}) const;
  [[nodiscard]] Image compile(const Settings& settings, std::vector<std::string> kernels = {}) const;

private:
  friend struct detail::Access;
  std::shared_ptr<detail::Scheduler> impl_;
};

/// Compiles every kernel that has a source and runs on the target's back end. Needs no GPU.
[[nodiscard]] KILN_API Image compile(const Settings& settings, const CompileOptions& options = {});
[[nodiscard]] KILN_API Compilation compile_async(const Settings& settings, const CompileOptions& options = {});

struct CompilerStatus {
  Backend backend = Backend::cpu;
  bool available = false;
  std::string name{}; ///< With its version.
  std::filesystem::path path{};
  std::string reason{}; ///< Why it is not available.
};

[[nodiscard]] KILN_API CompilerStatus find_compiler(Backend backend, const CompileOptions& options = {});
/// The one that `"compiler": "full"` runs: nvcc or hipcc. The CPU back end has only the above.
[[nodiscard]] KILN_API CompilerStatus find_full_compiler(Backend backend, const CompileOptions& options = {});

} // namespace kiln
