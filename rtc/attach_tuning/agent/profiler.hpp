#pragma once

#include "rtc/attach_tuning/agent/registry.hpp"
#include "rtc/toolchain/driver.hpp"

#include <deque>
#include <map>
#include <random>
#include <set>

namespace kiln::rtc::attach {

/// The number of the calling thread's. Throws Error.
[[nodiscard]] int current_device(const Runtime& runtime);

/// Times an application's launches with events on their own streams. It takes no lock.
class Profiler {
public:
  struct Device {
    std::shared_ptr<Driver> driver{};
    std::vector<void*> spare_events{};
  };

  struct Kernel : KernelProfile {
    std::optional<std::vector<std::size_t>> parameter_sizes{}; ///< Nothing if the driver does not tell.
  };

  /// A launch that is about to be made.
  struct Timing {
    Kernel* kernel = nullptr;
    const void* host = nullptr;
    Device* device = nullptr;
    std::uint64_t ordinal = 0;
    std::optional<std::size_t> sample{};
    void* start = nullptr;
    void* stop = nullptr;
  };

  /// `index` is that of the calling thread's. Throws Error.
  [[nodiscard]] Device& open(const Runtime& runtime, int index);
  /// Nothing if the launch goes into a graph. Throws Error.
  [[nodiscard]] std::optional<Timing> prepare(const Runtime& runtime, const KernelRegistry::Kernel& registered,
                                              const Launch& launch, const void* chosen);
  /// Once both of its events are recorded.
  void add(const Timing& timing) { pending_.push_back(timing); }
  /// Reads the times of all but the latest launches, and waits for them.
  void collect(std::size_t left);
  /// Before a reset ends their contexts.
  void forget_devices();
  void add_to(Profile& profile) const;

  [[nodiscard]] static Sample sample_of(const Launch& launch, const Timing& timing);

private:
  [[nodiscard]] Kernel& kernel_for(const Runtime& runtime, const KernelRegistry::Kernel& registered,
                                   const DeviceInfo& gpu);
  void draw_sample(const Launch& launch, Timing& timing);

  std::set<std::pair<const void*, int>> loaded_; ///< With a device's number.
  std::map<std::pair<Vendor, int>, Device> devices_;
  std::map<KernelId, Kernel> kernels_;
  std::deque<Timing> pending_;
  std::mt19937_64 random_; // NOLINT(cert-msc32-c,cert-msc51-cpp): each run draws the same launches.
};

} // namespace kiln::rtc::attach
