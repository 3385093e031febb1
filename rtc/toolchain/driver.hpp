#pragma once

#include "rtc/toolchain/requests.hpp"
#include "src/target/limits.hpp"

#include <kiln/runtime.hpp>

#include <memory>
#include <span>

// A device as the vendor's driver shows it. Every call works from any thread, leaves the caller's current
// context as it was, and throws DeviceError. No destructor throws, even after the driver has shut down.
// Streams are native handles, and null is the default stream. The caller keeps a Driver alive for as long
// as anything that it made, and a LoadedBinary for as long as its functions.
namespace kiln::rtc {

struct LaunchShape {
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 3> threads;
  unsigned shared_bytes;
  std::array<unsigned, 3> cluster{}; ///< 0 for none.
  bool cooperative = false;
  // Hints, which a driver may pass over.
  bool overlaps_previous = false;
  std::optional<int> priority{};

  [[nodiscard]] int block_size() const { return static_cast<int>(threads[0] * threads[1] * threads[2]); }
};

class Function {
public:
  virtual ~Function() = default;

  /// The driver's own figures; 0 where it has none.
  [[nodiscard]] virtual Resources resources() const = 0;
  /// Blocks that one multiprocessor holds at once.
  [[nodiscard]] virtual int resident_blocks(int threads, std::size_t shared_bytes) const = 0;
  /// Blocks that the whole device is sure to run side by side, in whole clusters. It ignores `shape.blocks`.
  [[nodiscard]] virtual std::int64_t blocks_at_once(const LaunchShape& shape) const = 0;
  /// NVIDIA's alone, before the first launch. The carve-out is in percent, or -1.
  virtual void prepare(int /*carveout*/, int /*blocks_in_a_cluster*/) {}
  /// Null on the CPU.
  [[nodiscard]] virtual void* native() const { return nullptr; }
  /// `arguments` points at each one, and need not outlive the call. A GPU's launch allocates nothing, unless it is
  /// captured into a graph, which then keeps the binary loaded.
  virtual void launch(const LaunchShape& shape, void* stream, void** arguments) const = 0;
};

/// Shares no variable with another, though both were loaded from the same bytes.
class LoadedBinary {
public:
  virtual ~LoadedBinary() = default;

  /// Ready to launch, with any dynamic shared memory up to the device's limit.
  [[nodiscard]] virtual std::unique_ptr<Function> function(const KernelSymbol& kernel) const = 0;
  [[nodiscard]] virtual void* address(const VariableSymbol& variable) const = 0;
  /// For a stream that is being captured. The code, the variables and the copy of `bytes` that it gives last as long as
  /// the graph, even if this object does not.
  virtual const char* keep_for_graph(void* /*stream*/, std::string_view bytes) const { return bytes.data(); }
  [[nodiscard]] virtual void* native() const { return nullptr; }
};

class Driver {
public:
  virtual ~Driver() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  [[nodiscard]] virtual DeviceLimits limits() const { return {}; }
  /// The most blocks in a grid, for blocks of `threads`.
  [[nodiscard]] virtual std::array<std::int64_t, 3> max_grid(const std::array<int, 3>& threads) const = 0;
  [[nodiscard]] virtual std::unique_ptr<LoadedBinary> load(const Binary& binary) = 0;
  /// NVIDIA's alone: machine code for PTX or fatbins, or nothing and an error in `log`.
  [[nodiscard]] virtual std::string assemble(const std::vector<std::string>& /*inputs*/, std::string& /*log*/) {
    return "";
  }

  [[nodiscard]] virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  /// The whole allocation that an address lies in, whoever made it; on the CPU only kiln's. Empty if there is none.
  [[nodiscard]] virtual std::span<char> allocation_at(const void* /*address*/) { return {}; }
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  /// Done on return, and after the stream's earlier work. Throws InputError if the stream is being captured.
  void copy_and_wait(void* to, const void* from, std::size_t bytes, void* stream);
  /// Queued. Either side may be the host's memory.
  virtual void copy(void* to, const void* from, std::size_t bytes, void* stream) = 0;
  virtual void fill(void* to, unsigned char byte, std::size_t bytes, void* stream) = 0;

  /// Ordered with the default stream, as `cudaStreamCreate`'s are.
  [[nodiscard]] virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) noexcept = 0;
  [[nodiscard]] virtual bool is_capturing(void* /*stream*/) { return false; }
  virtual void synchronize_stream(void* stream) = 0;
  virtual void synchronize() = 0;

  [[nodiscard]] virtual void* create_event() = 0;
  virtual void destroy_event(void* event) noexcept = 0;
  virtual void record_event(void* event, void* stream) = 0;
  virtual void synchronize_event(void* event) = 0;
  virtual void wait_event(void* stream, void* event) = 0;
  /// Both have happened.
  [[nodiscard]] virtual double elapsed_milliseconds(void* start, void* stop) = 0;
};

// `devices` is never empty: it throws UnavailableError with the reason, as the others do. It creates no context.
// `open_current` gives null if the application has chosen no device of that vendor for the calling thread.
namespace cuda {
[[nodiscard]] std::vector<DeviceInfo> devices();
[[nodiscard]] std::shared_ptr<Driver> open_device(int index);
[[nodiscard]] std::shared_ptr<Driver> open_current();

// Late bounds on a node with no compiler. Both run in the application.
/// The version of the driver if it has a GPU of this target, else empty. It creates no context.
[[nodiscard]] std::string driver_for(const Target& target);
/// With no such GPU the binary is PTX with the bounds, for a driver to finish on loading.
[[nodiscard]] Binary assemble_with_driver(const AssembleRequest& request);
/// On GPU number `index`. Throws Failure.
[[nodiscard]] Binary rebuild_with_driver(const RebuildRequest& request, int index);
} // namespace cuda
namespace hip {
[[nodiscard]] std::vector<DeviceInfo> devices();
[[nodiscard]] std::shared_ptr<Driver> open_device(int index);
[[nodiscard]] std::shared_ptr<Driver> open_current();
} // namespace hip
namespace cpu {
[[nodiscard]] std::shared_ptr<Driver> open_device(int warp_size);
} // namespace cpu

} // namespace kiln::rtc
