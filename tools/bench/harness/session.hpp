#pragma once

#include "tools/kiln/flags.hpp"

#include <kiln/compile.hpp>
#include <kiln/tune.hpp>

namespace kiln::bench {

/// The flags that both benchmarks take.
struct SessionFlags : cli::Flags {
  int device = 0;
  int repeats = 0;
  int warmup = 2;
  bool tune = false;
  std::uint64_t tune_budget = 40;
  std::string tune_out{};

  void declare_for_benchmark(const cli::Command& command);
};

/// The device, the program and the compiler of one run.
class Session {
public:
  /// Throws InputError for a bad flag or setting, and UnavailableError.
  Session(const SessionFlags& given, const Program& built_in);

  /// The defaults, then what `derive` sets, then `--config` and `--set`.
  [[nodiscard]] Settings settings(const std::function<void(Settings&)>& derive = {}) const;
  [[nodiscard]] Module load(const Settings& values, std::vector<std::string> kernels = {}) const;
  /// With the best values that the tuner finds for these kernels. It reports on standard error.
  [[nodiscard]] Settings tuned(const Settings& values, std::vector<std::string> kernels, const TuneStep& step,
                               StreamRef stream) const;

  const SessionFlags flags;
  const Device device;

private:
  Program program_;
  Compiler compiler_;
};

using NamedValues = std::vector<std::pair<std::string, Value>>;

/// A kernel's launch shape and its own constants, without the kernel's name.
[[nodiscard]] NamedValues baked_values(const Settings& settings, const std::string& kernel);
/// "threads=128 lanes=4".
[[nodiscard]] std::string values_text(const NamedValues& values);

/// The names in a comma-separated list, each once; all of `known` for "all". Throws InputError, naming `flag`.
[[nodiscard]] std::vector<std::string> parse_names(const std::vector<std::string>& lists,
                                                   const std::vector<std::string>& known, std::string_view flag);

void define_memory(const cli::Command& command);
void define_spmv(const cli::Command& command);

} // namespace kiln::bench
