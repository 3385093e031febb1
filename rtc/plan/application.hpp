#pragma once

#include "rtc/plan/cache_key.hpp"
#include "rtc/toolchain/requests.hpp"
#include "src/params/resolved.hpp"

#include <chrono>
#include <functional>

namespace kiln::rtc {

/// One of an application's modules on one target, as it was built.
struct BuiltModule {
  std::string target{}; ///< Of the code that runs there.
  int toolkit = 0;      ///< The major version of CUDA that wrote its PTX.
  ModuleCode code{};
  std::map<std::string, params::BuiltKernel> kernels{}; ///< By symbol.
  std::string label{}; ///< What its container says of that code, to say the same of new code.
};

/// One of an application's sources, which has compiled in other values than those in force.
struct ChangedSource {
  struct Unit {
    std::size_t module = 0;
    std::size_t index = 0; ///< Among its units.
  };

  std::string file{};
  std::vector<std::string> keys{}; ///< Of those values.
  CacheKey key{};
  std::vector<Unit> units{}; ///< That hold its device code; none if it only has host code.
  /// The application's own compiler. Throws UnavailableError.
  std::function<Toolchain()> find_compiler{};
  /// Gives the code for `Application::replace`. Throws InputError unless the built host code is right for it.
  std::function<Binary(const Toolchain&, std::chrono::milliseconds time_limit)> compile{};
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
  /// Throws InputError.
  [[nodiscard]] virtual std::vector<ChangedSource> changed_sources(const Settings& /*settings*/) const { return {}; }
  /// Puts the code of a source that was compiled again in the place of one of a module's units.
  virtual void replace(BuiltModule& module, std::size_t unit, std::string_view code) const = 0;

  std::vector<std::vector<Place>> places{}; ///< For each kernel.
};

} // namespace kiln::rtc
