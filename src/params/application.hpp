#pragma once

#include <kiln/target.hpp>

#include <optional>
#include <vector>

namespace kiln::params {

/// What an application's binary records of a kernel. A bound is 0 if the kernel has none.
struct BuiltKernel {
  int threads = 0;
  bool fixes_threads = false;
  int min_blocks = 0;
  int max_registers = 0;
  bool is_uniform = true; ///< All its modules have these bounds. Otherwise `threads` is the lowest.
  std::string obstacle{}; ///< Why it cannot be given other bounds, and the remedy. Empty if it can.
};

/// A compiled application as a program. Its kernels have no source, and their defaults come from its binary.
class Application {
public:
  struct Kernel {
    std::string key{};
    std::string name{}; ///< In C++.
  };

  virtual ~Application() = default;

  /// Nothing if the application has no code of this kernel that runs on the target. Thread-safe.
  [[nodiscard]] virtual std::optional<BuiltKernel> built(std::size_t kernel, const Target& target) const = 0;

  std::string file{}; ///< For messages.
  std::vector<Kernel> kernels{};
  std::vector<Target> targets{}; ///< Those that it was built for.
};

} // namespace kiln::params
