#pragma once

#include "src/support/library.hpp"

#include <array>
#include <cstddef>
#include <memory>

// The part of <hip/hip_runtime_api.h> that kiln uses, which is the same in ROCm 6.2 and 7.1. Functions return
// hipError_t, and modules, functions, streams and events are pointers.
namespace kiln::rtc::hip {

constexpr int error_no_device = 100;
constexpr int capture_mode_relaxed = 2;

/// hipDeviceAttribute_t
enum class DeviceAttribute : int {
  cooperative_launch = 10,
  l2_cache_bytes = 19,
  max_grid_x = 29,
  max_grid_y = 30,
  max_grid_z = 31,
  memory_bus_bits = 59,
  memory_kilohertz = 60,
  multiprocessors = 63,
  max_shared_bytes = 74,
  warp_size = 87,
};

/// hipFunction_attribute
enum class FunctionAttribute : int { max_threads = 0, shared_bytes = 1, local_bytes = 3, registers = 4 };

/// hipMemcpyKind
enum class CopyKind : int { by_address = 4 };

/// hipDeviceProp_tR0600, for the one fact that no attribute gives.
struct alignas(8) DeviceProperties {
  std::array<char, 1160> before;
  std::array<char, 256> architecture; ///< gcnArchName
  std::array<char, 56> after;
};
static_assert(sizeof(DeviceProperties) == 1472);

template <class Signature> struct Entry;
template <class... Parameters> struct Entry<int(Parameters...)> {
  Entry(const Library& library, const char* symbol, bool is_required = true)
      : name(symbol),
        function(is_required ? library.get<int(Parameters...)>(symbol) : library.find<int(Parameters...)>(symbol)) {}

  const char* name;
  int (*function)(Parameters...);
};

/// libamdhip64, initialised.
class Api {
public:
  /// The library in KILN_HIP_RUNTIME, else the one that the process has loaded, else the one installed.
  /// Throws UnavailableError if there is none, or if it finds no device.
  [[nodiscard]] static std::shared_ptr<const Api> open();
  /// Whether the process has loaded the library that `open` would use.
  [[nodiscard]] static bool is_loaded();

  explicit Api(const std::string& path) : library_(path) {}

  /// Throws DeviceError.
  template <class Signature, class... Arguments>
  void call(const Entry<Signature>& entry, Arguments... arguments) const {
    if (const int status = entry.function(arguments...); status != 0) fail(entry.name, status);
  }
  /// "hipErrorOutOfMemory (out of memory)". It also clears the thread's last error, which the application reads.
  [[nodiscard]] std::string take_error(int status) const;
  /// Whether the process is exiting and the library may have torn itself down.
  [[nodiscard]] static bool has_shut_down() noexcept;

private:
  [[noreturn]] void fail(const char* function, int status) const;

  Library library_;
  const char* (*error_name_)(int) = library_.get<const char*(int)>("hipGetErrorName");
  const char* (*error_text_)(int) = library_.get<const char*(int)>("hipGetErrorString");

public:
  Entry<int(unsigned)> init{library_, "hipInit"};
  Entry<int()> last_error{library_, "hipGetLastError"};
  Entry<int(int*)> runtime_version{library_, "hipRuntimeGetVersion"};

  Entry<int(int*)> device_count{library_, "hipGetDeviceCount"};
  Entry<int(int*)> get_device{library_, "hipGetDevice"};
  Entry<int(int)> set_device{library_, "hipSetDevice"};
  Entry<int(char*, int, int)> device_name{library_, "hipDeviceGetName"};
  Entry<int(std::size_t*, int)> device_memory{library_, "hipDeviceTotalMem"};
  Entry<int(int*, DeviceAttribute, int)> device_attribute{library_, "hipDeviceGetAttribute"};
  Entry<int(DeviceProperties*, int)> device_properties{library_, "hipGetDevicePropertiesR0600"};
  Entry<int()> synchronize_device{library_, "hipDeviceSynchronize"};

  Entry<int(void**, const void*)> load_module{library_, "hipModuleLoadData"};
  Entry<int(void*)> unload_module{library_, "hipModuleUnload"};
  Entry<int(void**, void*, const char*)> module_function{library_, "hipModuleGetFunction"};
  Entry<int(void**, std::size_t*, void*, const char*)> module_global{library_, "hipModuleGetGlobal"};
  Entry<int(int*, FunctionAttribute, void*)> function_attribute{library_, "hipFuncGetAttribute"};
  Entry<int(int*, void*, int, std::size_t)> occupancy{library_, "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"};
  Entry<int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**)> launch{
      library_, "hipModuleLaunchKernel"};
  Entry<int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**)>
      launch_cooperative{library_, "hipModuleLaunchCooperativeKernel"};

  Entry<int(void**, std::size_t)> allocate{library_, "hipMalloc"};
  Entry<int(void*)> free{library_, "hipFree"};
  Entry<int(void**, std::size_t*, const void*)> address_range{library_, "hipMemGetAddressRange",
                                                              false}; ///< For tuning.
  Entry<int(std::size_t*, std::size_t*)> memory_info{library_, "hipMemGetInfo"};
  Entry<int(void*, const void*, std::size_t, CopyKind, void*)> copy{library_, "hipMemcpyAsync"};
  Entry<int(void*, int, std::size_t, void*)> fill{library_, "hipMemsetAsync"};

  Entry<int(void**)> create_stream{library_, "hipStreamCreate"};
  Entry<int(void*)> destroy_stream{library_, "hipStreamDestroy"};
  Entry<int(void*, int*)> is_capturing{library_, "hipStreamIsCapturing"};
  Entry<int(int*)> exchange_capture_mode{library_, "hipThreadExchangeStreamCaptureMode"};
  Entry<int(void*)> synchronize_stream{library_, "hipStreamSynchronize"};
  Entry<int(void*, void*, unsigned)> wait_event{library_, "hipStreamWaitEvent"};

  Entry<int(void**)> create_event{library_, "hipEventCreate"};
  Entry<int(void*)> destroy_event{library_, "hipEventDestroy"};
  Entry<int(void*, void*)> record_event{library_, "hipEventRecord"};
  Entry<int(void*)> synchronize_event{library_, "hipEventSynchronize"};
  Entry<int(float*, void*, void*)> elapsed_time{library_, "hipEventElapsedTime"};
};

} // namespace kiln::rtc::hip
