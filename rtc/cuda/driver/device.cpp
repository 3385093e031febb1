#include "rtc/cuda/driver/binary.hpp"

#include <fmt/format.h>

namespace kiln::rtc::cuda {
namespace {

int device_attribute(const DriverApi& api, CUdevice device, CUdevice_attribute which) {
  int value = 0;
  api.check(api.cuDeviceGetAttribute(&value, which, device), "ask about the device");
  return value;
}

int device_count(const DriverApi& api) {
  int count = 0;
  api.check(api.cuDeviceGetCount(&count), "count the devices");
  if (count == 0) throw UnavailableError("the NVIDIA driver finds no GPU");
  return count;
}

CUdevice device_at(const DriverApi& api, int index) {
  CUdevice device = 0;
  api.check(api.cuDeviceGet(&device, index), "open the device");
  return device;
}

DeviceInfo describe_device(const DriverApi& api, int index) {
  const CUdevice device = device_at(api, index);
  const auto ask = [&](CUdevice_attribute which) { return device_attribute(api, device, which); };
  std::array<char, 256> name{};
  api.check(api.cuDeviceGetName(name.data(), name.size() - 1, device), "ask for the device's name");
  std::size_t memory_bytes = 0;
  api.check(api.cuDeviceTotalMem(&memory_bytes, device), "ask for the device's memory");
  const double transfers_per_second = 2e3 * ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE); // kHz, on both edges.
  return {.name = name.data(),
          .target = fmt::format("sm_{}{}", ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
          .driver = api.version(),
          .index = index,
          .warp_size = ask(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          .multiprocessors = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .memory_bytes = memory_bytes,
          .cache_bytes = static_cast<std::size_t>(ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
          .max_shared_bytes = static_cast<std::size_t>(ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
          .peak_bytes_per_second = transfers_per_second * ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8};
}

CUdeviceptr device_pointer(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
CUstream as_stream(void* stream) { return static_cast<CUstream>(stream); }
CUevent as_event(void* event) { return static_cast<CUevent>(event); }

class CudaDriver final : public Driver {
public:
  CudaDriver(const DriverApi& api, int index, CUcontext adopted)
      : api_(api), info_(describe_device(api, index)), device_(device_at(api, index)), context_(api, device_, adopted),
        max_grid_{device_attribute(api, device_, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                  device_attribute(api, device_, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                  device_attribute(api, device_, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] DeviceLimits limits() const override {
    const auto ask = [&](CUdevice_attribute which) { return device_attribute(api_, device_, which); };
    return {.threads_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
            .blocks_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
            .shared_per_block = static_cast<int>(info_.max_shared_bytes),
            .shared_per_multiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)};
  }
  [[nodiscard]] std::array<std::int64_t, 3> max_grid(const std::array<int, 3>&) const override { return max_grid_; }
  [[nodiscard]] std::unique_ptr<LoadedBinary> load(const Binary& binary) override {
    return load_binary(context_, unloader_, info_, binary);
  }

  [[nodiscard]] std::string assemble(const std::vector<std::string>& inputs, std::string& log) override {
    return link_ptx(context_, inputs, log);
  }

  [[nodiscard]] void* allocate(std::size_t bytes) override {
    CUdeviceptr memory = 0;
    call(fmt::format("allocate {} bytes on {}", bytes, info_.name), api_.cuMemAlloc, &memory, bytes);
    return reinterpret_cast<void*>(memory);
  }
  void release(void* memory) noexcept override { context_.destroy(api_.cuMemFree, device_pointer(memory)); }
  [[nodiscard]] std::span<char> allocation_at(const void* address) override {
    const ContextScope scope = context_.enter();
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
    if (api_.cuMemGetAddressRange(&start, &bytes, device_pointer(address)) != CUDA_SUCCESS) return {};
    return {reinterpret_cast<char*>(start), bytes};
  }
  [[nodiscard]] std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    call("ask for the free memory", api_.cuMemGetInfo, &free, &total);
    return free;
  }
  void copy(void* to, const void* from, std::size_t bytes, void* stream) override {
    call("copy memory", api_.cuMemcpyAsync, device_pointer(to), device_pointer(from), bytes, as_stream(stream));
  }
  void fill(void* to, unsigned char byte, std::size_t bytes, void* stream) override {
    call("fill memory", api_.cuMemsetD8Async, device_pointer(to), byte, bytes, as_stream(stream));
  }

  [[nodiscard]] void* create_stream() override {
    CUstream stream = nullptr;
    call("create a stream", api_.cuStreamCreate, &stream, CU_STREAM_DEFAULT);
    return stream;
  }
  void destroy_stream(void* stream) noexcept override { context_.destroy(api_.cuStreamDestroy, as_stream(stream)); }
  [[nodiscard]] bool is_capturing(void* stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    call("copy memory", api_.cuStreamIsCapturing, as_stream(stream), &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }
  void synchronize_stream(void* stream) override {
    call("finish the stream's work", api_.cuStreamSynchronize, as_stream(stream));
  }
  void synchronize() override { call("finish the device's work", api_.cuCtxSynchronize); }

  [[nodiscard]] void* create_event() override {
    CUevent event = nullptr;
    call("create an event", api_.cuEventCreate, &event, CU_EVENT_DEFAULT);
    return event;
  }
  void destroy_event(void* event) noexcept override { context_.destroy(api_.cuEventDestroy, as_event(event)); }
  void record_event(void* event, void* stream) override {
    call("record an event", api_.cuEventRecord, as_event(event), as_stream(stream));
  }
  void synchronize_event(void* event) override {
    call("finish the work before an event", api_.cuEventSynchronize, as_event(event));
  }
  void wait_event(void* stream, void* event) override {
    call("make a stream wait for an event", api_.cuStreamWaitEvent, as_stream(stream), as_event(event), 0U);
  }
  [[nodiscard]] double elapsed_milliseconds(void* start, void* stop) override {
    float milliseconds = 0;
    call("time two events", api_.cuEventElapsedTime, &milliseconds, as_event(start), as_event(stop));
    return milliseconds;
  }

private:
  template <class Call, class... Arguments> void call(std::string_view action, Call function, Arguments... arguments) {
    const ContextScope scope = context_.enter();
    api_.check(function(arguments...), action);
  }

  const DriverApi& api_;
  DeviceInfo info_;
  CUdevice device_;
  Context context_;
  Unloader unloader_{context_};
  std::array<std::int64_t, 3> max_grid_;
};

} // namespace

std::vector<DeviceInfo> devices() {
  const DriverApi& api = driver_api();
  std::vector<DeviceInfo> found;
  for (int index = 0, count = device_count(api); index < count; ++index) found.push_back(describe_device(api, index));
  return found;
}

std::shared_ptr<Driver> open_device(int index) {
  const DriverApi& api = driver_api();
  if (const int count = device_count(api); index < 0 || index >= count)
    throw UnavailableError(fmt::format("there is no NVIDIA GPU {}: the driver finds {}", index, count));
  return std::make_shared<CudaDriver>(api, index, nullptr);
}

std::shared_ptr<Driver> open_current() {
  const DriverApi& api = driver_api();
  CUcontext context = nullptr;
  api.check(api.cuCtxGetCurrent(&context), "ask for the current context");
  if (context == nullptr) return nullptr;
  CUdevice device = 0;
  api.check(api.cuCtxGetDevice(&device), "ask for the current context's device");
  for (int index = 0, count = device_count(api); index < count; ++index)
    if (device_at(api, index) == device) return std::make_shared<CudaDriver>(api, index, context);
  throw DeviceError("the current context belongs to none of the driver's devices");
}

} // namespace kiln::rtc::cuda
