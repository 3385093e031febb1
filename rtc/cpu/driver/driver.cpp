#include "rtc/cpu/driver/shared_object.hpp"
#include "src/support/cores.hpp"
#include "src/support/forks.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <kiln/version.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

namespace kiln::rtc::cpu {
namespace {

/// The value of the first `key: value` line in a file of /proc. It reads no further: /proc/cpuinfo is slow.
std::string system_fact(const char* file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(key)) return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
  return "";
}

struct Allocations {
  std::mutex mutex;
  std::map<char*, std::size_t, std::greater<>> sizes;
};

/// Of all CPU devices. It outlives main, as a buffer may.
Allocations& allocations() {
  static auto* const all = new PerProcess<Allocations>;
  return all->get();
}

std::size_t system_size(int name) { return static_cast<std::size_t>(std::max(0L, ::sysconf(name))); }

DeviceInfo describe_host(int warp_size) {
  const std::string model = system_fact("/proc/cpuinfo", "model name");
  return {.name = model.empty() ? "CPU" : model,
          .target = warp_size == 64 ? "cpu:warp64" : "cpu",
          .driver = fmt::format("kiln {}", kiln::version()),
          .warp_size = warp_size,
          .multiprocessors = usable_cores(),
          .memory_bytes = system_size(_SC_PHYS_PAGES) * system_size(_SC_PAGESIZE),
          .cache_bytes = std::max(system_size(_SC_LEVEL3_CACHE_SIZE), system_size(_SC_LEVEL2_CACHE_SIZE)),
          .max_shared_bytes = max_shared_bytes()};
}

/// All work is done by the time its call returns, so a stream has no state and an event is a time.
class HostDriver final : public Driver {
public:
  explicit HostDriver(int warp_size) : info_(describe_host(warp_size)), pool_(info_.multiprocessors) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  /// CUDA's, so that a grid that runs here runs there.
  [[nodiscard]] std::array<std::int64_t, 3> max_grid(const std::array<int, 3>& /*threads*/) const override {
    return {2147483647, 65535, 65535};
  }
  [[nodiscard]] std::unique_ptr<LoadedBinary> load(const Binary& binary) override {
    return load_shared_object(binary, info_.warp_size, pool_);
  }

  [[nodiscard]] void* allocate(std::size_t bytes) override {
    constexpr std::size_t alignment = 256; // As on a GPU.
    void* memory = nullptr;
    if (bytes > info_.memory_bytes || ::posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0)
      throw DeviceError(fmt::format("cannot allocate {} bytes: out of memory", bytes));
    auto& [mutex, sizes] = allocations();
    const std::lock_guard lock(mutex);
    sizes[static_cast<char*>(memory)] = bytes;
    return memory;
  }
  void release(void* memory) noexcept override {
    auto& [mutex, sizes] = allocations();
    const std::lock_guard lock(mutex);
    sizes.erase(static_cast<char*>(memory));
    std::free(memory);
  }
  [[nodiscard]] std::span<char> allocation_at(const void* address) override {
    auto& [mutex, sizes] = allocations();
    const std::lock_guard lock(mutex);
    const auto below = sizes.lower_bound(static_cast<const char*>(address));
    if (below == sizes.end() || !std::less{}(address, below->first + below->second)) return {};
    return {below->first, below->second};
  }
  [[nodiscard]] std::size_t free_bytes() override {
    const auto kibibytes = leading_number<std::size_t>(system_fact("/proc/meminfo", "MemAvailable"));
    return kibibytes > 0 ? kibibytes * 1024 : system_size(_SC_AVPHYS_PAGES) * system_size(_SC_PAGESIZE);
  }
  void copy(void* to, const void* from, std::size_t bytes, void* /*stream*/) override {
    if (bytes > 0) std::memmove(to, from, bytes);
  }
  void fill(void* to, unsigned char byte, std::size_t bytes, void* /*stream*/) override {
    if (bytes > 0) std::memset(to, byte, bytes);
  }

  [[nodiscard]] void* create_stream() override { return new char; }
  void destroy_stream(void* stream) noexcept override { delete static_cast<char*>(stream); }
  void synchronize_stream(void* /*stream*/) override {}
  void synchronize() override { pool_->wait_for_running(); }

  [[nodiscard]] void* create_event() override { return new Moment(Clock::now()); }
  void destroy_event(void* event) noexcept override { delete static_cast<Moment*>(event); }
  void record_event(void* event, void* /*stream*/) override { *static_cast<Moment*>(event) = Clock::now(); }
  void synchronize_event(void* /*event*/) override {}
  void wait_event(void* /*stream*/, void* /*event*/) override {}
  [[nodiscard]] double elapsed_milliseconds(void* start, void* stop) override {
    const auto elapsed = static_cast<Moment*>(stop)->load() - static_cast<Moment*>(start)->load();
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  using Moment = std::atomic<Clock::time_point>;

  DeviceInfo info_;
  Pools pool_;
};

} // namespace

std::shared_ptr<Driver> open_device(int warp_size) {
  if (warp_size != 32 && warp_size != 64)
    throw InputError(fmt::format("the CPU back end has warp size 32 or 64, not {}", warp_size));
  return std::make_shared<HostDriver>(warp_size);
}

} // namespace kiln::rtc::cpu
