#pragma once

#include "src/params/variant.hpp"

#include <kiln/target.hpp>

#include <cstdint>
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

  /// Why it cannot have this first bound; empty if it can.
  [[nodiscard]] std::string why_not_threads(std::int64_t bound) const {
    const std::string own = std::to_string(threads);
    if (fixes_threads && bound != threads) return "its source fixes the block at " + own + " threads";
    if (threads == 0 || bound <= threads) return obstacle;
    return "its source has a launch bound of " + own +
           ", which the compiler may have relied on; a bound can only be lowered";
  }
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

  /// Of one that is `built` for the target. It reads the kernel's whole IR. Thread-safe.
  [[nodiscard]] virtual Parameters parameters(std::size_t kernel, const Target& target) const = 0;

  /// The target of the code that runs on a GPU, for which the defaults that it holds were compiled in.
  [[nodiscard]] virtual Target compiled_for(const Target& gpu) const { return gpu; }

  bool holds_defaults = false; ///< Its sources were compiled with the program's defaults file.
  std::string file{};          ///< For messages.
  std::vector<Kernel> kernels{};
  std::vector<Target> targets{}; ///< Those that it was built for.
};

} // namespace kiln::params
