#pragma once

#include "rtc/attach_tuning/tuner/runs.hpp"
#include "rtc/build/scheduler.hpp"
#include "rtc/recompile/sources.hpp"

namespace kiln::rtc::attach {

/// The application that a run has shown, on the kind of GPU that did most of its work.
class TunedApplication {
public:
  /// One of its kernels in one module.
  struct Place {
    std::string key{};
    std::size_t kernel = 0; ///< Among the application's.
    std::size_t module = 0;
    std::string symbol{};
  };

  /// `configuration` has the files that it runs with. Throws InputError.
  TunedApplication(const Profile& profile, const std::vector<std::filesystem::path>& configuration);

  /// Nothing for a kernel of a module that kiln cannot read.
  [[nodiscard]] std::optional<Place> place_of(const KernelId& id) const;
  /// Its key, or else its C++ name.
  [[nodiscard]] std::string name_of(const KernelId& id) const;

  DeviceInfo gpu;
  std::vector<std::filesystem::path> paths;
  std::shared_ptr<const recompile::Sources> files;
  Settings settings;
  Digest digest; ///< Of all its device code.
  /// For candidates, whose warnings nobody needs.
  mutable detail::Scheduler scheduler{CompileOptions{.on_notice = [](const Diagnostic& /*notice*/) {}}};

private:
  std::map<std::tuple<std::string, std::uint64_t, std::string>, Place> places_; ///< By file, address and symbol.
};

[[nodiscard]] const params::Kernel& kernel_with_key(const Settings& settings, const std::string& key);

} // namespace kiln::rtc::attach
