#include "rtc/toolchain/driver.hpp"

#include "rtc/hip/driver/binary.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace kiln::rtc::hip {
namespace {

int attribute_of(const Api& api, int device, DeviceAttribute which) {
  int value = 0;
  api.call(api.device_attribute, &value, which, device);
  return value;
}

int count_devices(const Api& api) {
  int count = 0;
  api.call(api.device_count, &count);
  return count;
}

/// The Infinity Cache lies behind the L2, which is all that the runtime reports. A cut-down part may have less.
std::size_t infinity_cache_bytes(std::string_view architecture) {
  constexpr std::array<std::pair<std::string_view, std::size_t>, 14> mebibytes{{{"gfx940", 256},
                                                                                {"gfx941", 256},
                                                                                {"gfx942", 256},
                                                                                {"gfx950", 256},
                                                                                {"gfx1030", 128},
                                                                                {"gfx1031", 96},
                                                                                {"gfx1032", 32},
                                                                                {"gfx1034", 16},
                                                                                {"gfx1100", 96},
                                                                                {"gfx1101", 64},
                                                                                {"gfx1102", 32},
                                                                                {"gfx1151", 32},
                                                                                {"gfx1200", 32},
                                                                                {"gfx1201", 64}}};
  for (const auto& [name, size] : mebibytes)
    if (name == architecture) return size << 20U;
  return 0;
}

/// For each tick of the reported clock; 0 where that is unknown, as for GDDR.
int transfers_per_clock(std::string_view architecture, int bus_bits) {
  if (bus_bits < 1024) return 0;
  if (architecture.starts_with("gfx94") || architecture == "gfx950") return 4; // HBM3
  return architecture.starts_with("gfx90") ? 2 : 0;
}

DeviceInfo describe_device(const Api& api, int device) {
  const auto attribute = [&](DeviceAttribute which) { return attribute_of(api, device, which); };
  std::array<char, 257> name{};
  api.call(api.device_name, name.data(), static_cast<int>(name.size() - 1), device);
  DeviceProperties properties{};
  api.call(api.device_properties, &properties, device);
  properties.architecture.back() = '\0';
  int version = 0;
  api.call(api.runtime_version, &version);
  std::size_t memory = 0;
  api.call(api.device_memory, &memory, device);
  const std::string_view architecture = split(properties.architecture.data(), ':').front();
  const int bus_bits = attribute(DeviceAttribute::memory_bus_bits);
  const double transfers_per_second =
      1e3 * attribute(DeviceAttribute::memory_kilohertz) * transfers_per_clock(architecture, bus_bits);
  return {.name = name.data(),
          .target = properties.architecture.data(),
          .driver = fmt::format("HIP {}.{}.{}", version / 10'000'000, version / 100'000 % 100, version % 100'000),
          .index = device,
          .warp_size = attribute(DeviceAttribute::warp_size),
          .multiprocessors = attribute(DeviceAttribute::multiprocessors),
          .memory_bytes = memory,
          .cache_bytes = std::max(static_cast<std::size_t>(attribute(DeviceAttribute::l2_cache_bytes)),
                                  infinity_cache_bytes(architecture)),
          .max_shared_bytes = static_cast<std::size_t>(attribute(DeviceAttribute::max_shared_bytes)),
          .peak_bytes_per_second = transfers_per_second * bus_bits / 8};
}

class HipDriver final : public Driver {
public:
  HipDriver(const std::shared_ptr<const Api>& api, int device)
      : context_(api, device), info_(describe_device(*api, device)),
        max_grid_{attribute_of(*api, device, DeviceAttribute::max_grid_x),
                  attribute_of(*api, device, DeviceAttribute::max_grid_y),
                  attribute_of(*api, device, DeviceAttribute::max_grid_z)} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] DeviceLimits limits() const override {
    return {.shared_per_block = static_cast<int>(info_.max_shared_bytes)};
  }

  /// The hardware counts a grid in threads, with 32 bits for each extent.
  [[nodiscard]] std::array<std::int64_t, 3> max_grid(const std::array<int, 3>& threads) const override {
    std::array<std::int64_t, 3> blocks{};
    for (std::size_t i = 0; i < blocks.size(); ++i)
      blocks[i] = std::min(max_grid_[i], std::int64_t{std::numeric_limits<std::uint32_t>::max()} / threads[i]);
    return blocks;
  }

  [[nodiscard]] std::unique_ptr<LoadedBinary> load(const Binary& binary) override {
    return load_binary(context_, binary.code, info_);
  }

  [[nodiscard]] void* allocate(std::size_t bytes) override { return create(&Api::allocate, bytes); }
  void release(void* memory) noexcept override { context_.clean_up(&Api::free, memory); }
  [[nodiscard]] std::span<char> allocation_at(const void* address) override {
    if (!context_.has_address_range()) throw UnavailableError("tuning needs a HIP runtime with hipMemGetAddressRange");
    void* start = nullptr;
    std::size_t bytes = 0;
    if (!context_.clean_up(&Api::address_range, &start, &bytes, address)) return {};
    return {static_cast<char*>(start), bytes};
  }
  [[nodiscard]] std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    context_.call(&Api::memory_info, &free, &total);
    return free;
  }

  void copy(void* to, const void* from, std::size_t bytes, void* stream) override {
    context_.call(&Api::copy, to, from, bytes, CopyKind::by_address, stream);
  }
  void fill(void* to, unsigned char byte, std::size_t bytes, void* stream) override {
    context_.call(&Api::fill, to, byte, bytes, stream);
  }

  [[nodiscard]] void* create_stream() override { return create(&Api::create_stream); }
  void destroy_stream(void* stream) noexcept override { context_.clean_up(&Api::destroy_stream, stream); }
  [[nodiscard]] bool is_capturing(void* stream) override { return context_.is_capturing(stream); }
  void synchronize_stream(void* stream) override { context_.call(&Api::synchronize_stream, stream); }
  void synchronize() override { context_.call(&Api::synchronize_device); }

  [[nodiscard]] void* create_event() override { return create(&Api::create_event); }
  void destroy_event(void* event) noexcept override { context_.clean_up(&Api::destroy_event, event); }
  void record_event(void* event, void* stream) override { context_.call(&Api::record_event, event, stream); }
  void synchronize_event(void* event) override { context_.call(&Api::synchronize_event, event); }
  void wait_event(void* stream, void* event) override { context_.call(&Api::wait_event, stream, event, 0U); }
  [[nodiscard]] double elapsed_milliseconds(void* start, void* stop) override {
    float milliseconds = 0;
    context_.call(&Api::elapsed_time, &milliseconds, start, stop);
    return milliseconds;
  }

private:
  template <class Signature, class... Arguments> void* create(Entry<Signature> Api::* entry, Arguments... arguments) {
    void* object = nullptr;
    context_.call(entry, &object, arguments...);
    return object;
  }

  Context context_;
  DeviceInfo info_;
  std::array<std::int64_t, 3> max_grid_;
};

} // namespace

std::vector<DeviceInfo> devices() {
  const std::shared_ptr<const Api> api = Api::open();
  std::vector<DeviceInfo> found(static_cast<std::size_t>(count_devices(*api)));
  for (int device = 0; DeviceInfo & info : found) info = describe_device(*api, device++);
  return found;
}

std::shared_ptr<Driver> open_device(int index) {
  const std::shared_ptr<const Api> api = Api::open();
  if (const int count = count_devices(*api); index < 0 || index >= count)
    throw UnavailableError(fmt::format("there is no AMD GPU {}: the HIP runtime finds {}", index, count));
  return std::make_shared<HipDriver>(api, index);
}

// Every thread has a current HIP device, so the question is whether the application uses HIP at all.
std::shared_ptr<Driver> open_current() {
  if (!Api::is_loaded()) return nullptr;
  const std::shared_ptr<const Api> api = Api::open();
  int device = 0;
  api->call(api->get_device, &device);
  return std::make_shared<HipDriver>(api, device);
}

} // namespace kiln::rtc::hip
