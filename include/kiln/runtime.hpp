#pragma once

#include <kiln/module.hpp>
#include <kiln/options.hpp>

namespace kiln {

namespace detail {
struct DeviceData;
}

struct DeviceInfo {
  std::string name{};
  std::string target{}; ///< `sm_90`, `gfx90a:sramecc+:xnack-`, `cpu`.
  std::string driver{}; ///< With its version.
  int index = 0;        ///< Among its back end's devices.
  int warp_size = 0;
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
  std::size_t cache_bytes = 0;      ///< The last level.
  std::size_t max_shared_bytes = 0; ///< For one block, static and dynamic together.
  double peak_bytes_per_second = 0; ///< Of its memory; 0 if unknown.
};

/// A GPU or the CPU back end. Cheap to copy and usable from any thread; what it makes keeps it alive.
/// A GPU's context is retained at first use, so finding the target costs little and a compile can start first.
class KILN_API Device {
public:
  /// The index-th GPU: NVIDIA's, then AMD's. Never the CPU. Throws UnavailableError, saying what is missing.
  [[nodiscard]] static Device gpu(int index = 0);
  /// The GPU whose context is current on this thread. kiln then works in that context.
  [[nodiscard]] static Device current();
  [[nodiscard]] static Device cpu(int warp_size = 32);
  /// `native`, or the first device that runs this target's code. Its `target()` is the one asked for.
  [[nodiscard]] static Device for_target(std::string_view target);

  /// Carries the device's name, for `device:` selectors.
  [[nodiscard]] const Target& target() const noexcept;
  [[nodiscard]] const DeviceInfo& info() const noexcept;

  /// Checks each binary against the image's settings and this device. Each module has its own variables.
  [[nodiscard]] Module load(const Image& image) const;
  /// Gives what `load(compile(settings, options))` does. On NVIDIA the driver works while kiln checks the sources.
  [[nodiscard]] Module compile_and_load(const Settings& settings, const CompileOptions& options = {}) const;

  [[nodiscard]] Stream stream() const;
  [[nodiscard]] Event event() const;
  /// Waits for all its work. Throws DeviceError if a kernel failed.
  void synchronize() const;

  /// Raw memory, freed with its last owner; `Buffer` is the typed form.
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  [[nodiscard]] std::size_t free_bytes() const;
  /// These two return when the copy is done, after the stream's earlier work.
  void upload(void* to, const void* host, std::size_t bytes, StreamRef stream = {}) const;
  void download(void* host, const void* from, std::size_t bytes, StreamRef stream = {}) const;
  /// These two are only queued.
  void copy(void* to, const void* from, std::size_t bytes, StreamRef stream = {}) const;
  void fill_bytes(void* to, unsigned char byte, std::size_t bytes, StreamRef stream = {}) const;

private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<const detail::DeviceData> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const detail::DeviceData> impl_;
};

struct DeviceList {
  std::vector<DeviceInfo> devices{};
  std::string reason{}; ///< Why there are none.
};

[[nodiscard]] KILN_API DeviceList find_devices(Backend backend);

} // namespace kiln
