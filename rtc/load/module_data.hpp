#pragma once

#include "rtc/image/image_data.hpp"
#include "rtc/load/device_data.hpp"
#include "rtc/load/preloader.hpp"
#include "rtc/signature/members.hpp"
#include "rtc/signature/signature.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>

namespace kiln::detail {

struct BinaryOnDevice;

/// A loaded kernel, with all that a launch needs worked out. It lives in its module.
struct KernelData {
  std::unique_ptr<rtc::Function> function{};
  const DeviceData* device = nullptr;
  rtc::LaunchShape shape{}; ///< Of a launch that chooses nothing; without its blocks.
  std::array<std::int64_t, 3> max_grid{};
  std::size_t max_shared_bytes = 0; ///< What the static memory leaves of the device's.
  std::int64_t given_blocks = 0;    ///< Its `blocks`; 0 if unset.
  bool can_overlap = false;
  /// The driver's last answer: dynamic shared bytes << 43 | threads << 32 | blocks at once.
  mutable std::atomic<std::uint64_t> last_occupancy = 0;

  const Settings* settings = nullptr;
  const params::Kernel* resolved = nullptr;
  const rtc::KernelSymbol* compiled = nullptr;
  const rtc::LoadedBinary* binary = nullptr;
  const BinaryOnDevice* place = nullptr;
  std::vector<AwaitedVariable> awaited{}; ///< Those that it reaches.
  std::optional<rtc::Signature> signature{};
  std::vector<rtc::TypeTree> types{}; ///< Of its parameters, and then of variables.
};

/// Sees each launch of a module's kernels before it is queued. `kernel` is null if the application takes a native
/// handle instead.
using LaunchWatcher = std::function<void(const KernelData* kernel, void* stream, void** arguments)>;

struct BinaryOnDevice {
  const BinaryData* data = nullptr;
  std::unique_ptr<rtc::LoadedBinary> loaded{};
  std::span<const KernelData> kernels{};
  /// For each variable, whether the host has written it or has its address.
  mutable std::vector<std::atomic<bool>> is_set{};
  /// For a tuner's candidate, which may run on a `__constant__` of zeros: it is only timed.
  mutable NoticeHandler on_unset{};
  mutable std::shared_ptr<const LaunchWatcher> watcher{};  ///< For a tuner's candidate too.
  std::map<std::uint64_t, rtc::TypeTree> variable_types{}; ///< By the hash of the name.

  /// The application may now set its variables unseen.
  [[nodiscard]] void* native() const {
    for (std::atomic<bool>& flag : is_set) flag = true;
    if (watcher) (*watcher)(nullptr, nullptr, nullptr);
    return loaded->native();
  }
};

/// In the order that lets each member use the ones above it as it is destroyed.
struct LoadedImage {
  /// Checks it first.
  LoadedImage(const DeviceData& device, Image loaded, rtc::Preloader* early = nullptr);

  Image image;
  std::vector<BinaryOnDevice> binaries;
  std::vector<KernelData> kernels;
  std::unordered_map<std::string_view, const KernelData*> by_name;
};

/// A value that the host gave a variable, for the copies that instances bring later.
struct Write {
  std::string name;   ///< With its namespaces.
  std::string source; ///< Empty for every source.
  std::string bytes;
  std::optional<std::size_t> offset{}; ///< With none, they are the whole variable.
};

struct ModuleData {
  ModuleData(std::shared_ptr<const DeviceData> on, const Image& image, rtc::Preloader* early = nullptr);

  /// Of the image, or an instance that has been made. Throws InputError, saying why there is none.
  [[nodiscard]] const KernelData& kernel(std::string_view name) const;
  /// Those of the image and of the instances. The caller holds `growth`.
  [[nodiscard]] std::vector<const BinaryOnDevice*> all_binaries() const;

  const std::shared_ptr<const DeviceData> device;
  const LoadedImage own;
  const bool has_patterns;

  /// Shared while variables are used, and held alone while an instance joins.
  mutable std::shared_mutex growth;
  mutable std::list<LoadedImage> instances;

  mutable std::mutex mutex; ///< For what follows.
  mutable std::vector<Write> writes;
  mutable std::shared_ptr<const LaunchWatcher> watcher;
  /// By name and source, the variables that an address or a graph reaches, and so would miss in a later copy.
  mutable std::set<std::pair<std::string, std::string>> reached;
  mutable std::map<std::string, const KernelData*, std::less<>> made;
  mutable std::map<std::string, std::mutex> making;
  mutable std::map<std::size_t, bool> deduces_types; ///< By template.
};

/// Gives the variables of a new instance what the host has written so far. Throws InputError.
void repeat_writes(const ModuleData& module, const LoadedImage& instance);

/// The present values of the variables that the host has set in this device's modules of the program.
[[nodiscard]] std::vector<Write> written_so_far(const Device& device, const Program& program);
/// The present values of all of a module's variables, or only of those that kernels can write.
[[nodiscard]] std::vector<Write> variables_of(const Module& module, bool only_writable);
/// Loads the image, and gives its variables those values wherever they have the same size.
[[nodiscard]] Module load_candidate(const Device& device, const Image& image, const std::vector<Write>& values,
                                    const NoticeHandler& on_unset, const std::shared_ptr<const LaunchWatcher>& watcher);

/// Throws InputError unless `types` are the kernel's parameters.
void check_signature(const KernelData& kernel, std::span<const ArgumentType> types);

} // namespace kiln::detail
