// A HIP runtime with two devices, host memory and no execution. It records each call, with the current device.
#include "tests/unit/rtc/hip/stand_in/types.hpp"

#include "rtc/toolchain/elf.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <utility>

struct ihipStream_t {};
struct ihipEvent_t {};
struct ihipModuleSymbol_t {
  std::string name;
};
struct ihipModule_t {
  const void* image;
  std::list<ihipModuleSymbol_t> functions{};
  std::map<std::string, std::string> variables{};

  /// As in the real one, this reads the caller's image, and sees only what that exports.
  [[nodiscard]] std::size_t size_of(const std::string& name) const {
    const auto& header = *static_cast<const Elf64_Ehdr*>(image);
    const std::size_t bytes = header.e_shoff + (std::size_t{header.e_shnum} * header.e_shentsize);
    for (const auto& symbol : kiln::rtc::ElfFile(std::string_view(static_cast<const char*>(image), bytes)).symbols)
      if (symbol.name == name && symbol.binding != STB_LOCAL) return symbol.size;
    return 0;
  }
};

namespace {

bool torn_down = false;

struct State {
  ~State() { torn_down = true; }

  std::mutex mutex;
  std::string calls;
  hipStream_t captured = nullptr;
  hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
  std::map<std::string, int, std::less<>> failures;
} state;

thread_local int current_device = 0;
thread_local int last_error = 0;
thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;

/// The real runtime's rules, for a capture in the global mode.
bool spoils_a_capture(std::string_view function) {
  return function == "hipDeviceSynchronize" ||
         (capture_mode != hipStreamCaptureModeRelaxed && (function == "hipMalloc" || function == "hipFree"));
}

/// Gives the failure that the test arranged for this function, if it did.
template <class... Details> hipError_t record(std::string_view function, const Details&... details) {
  if (torn_down) std::abort(); // The real one crashes too.
  const std::scoped_lock lock(state.mutex);
  state.calls += fmt::format("{}: {}", current_device, function);
  ((state.calls += fmt::format(" {}", details)), ...);
  state.calls += '\n';
  if (state.captured != nullptr && spoils_a_capture(function)) {
    state.capture = hipStreamCaptureStatusInvalidated;
    return static_cast<hipError_t>(last_error = 900);
  }
  const auto failure = state.failures.find(function);
  return failure == state.failures.end() ? hipSuccess : static_cast<hipError_t>(last_error = failure->second);
}

const char* label(hipStream_t stream) { return stream == nullptr ? "default" : "stream"; }

template <class T> hipError_t create(const char* function, T** out, T object = {}) {
  const hipError_t status = record(function);
  if (status == hipSuccess) *out = new T(std::move(object));
  return status;
}

template <class T> hipError_t destroy(const char* function, T* object) {
  delete object;
  return record(function);
}

template <class T, class Value> hipError_t answer(T* out, Value value) {
  *out = static_cast<T>(value);
  return hipSuccess;
}

} // namespace

extern "C" {

/// The calls since it was last asked, one a line.
const char* stand_in_take_calls() {
  static std::string taken;
  taken = std::exchange(state.calls, "");
  return taken.c_str();
}
/// From now on `function` fails with `status`. Null ends all failures.
void stand_in_fail(const char* function, int status) {
  if (function == nullptr) return state.failures.clear();
  state.failures[function] = status;
}

hipError_t hipInit(unsigned flags) { return flags == 0 ? record(__func__) : hipErrorInvalidValue; }
hipError_t hipGetLastError() { return static_cast<hipError_t>(std::exchange(last_error, 0)); }
const char* hipGetErrorName(hipError_t error) {
  return static_cast<int>(error) == 2 ? "hipErrorOutOfMemory" : "hipErrorOther";
}
const char* hipGetErrorString(hipError_t error) { return static_cast<int>(error) == 2 ? "out of memory" : "other"; }
hipError_t hipRuntimeGetVersion(int* version) {
  const char* other = std::getenv("STAND_IN_VERSION");
  return answer(version, other != nullptr ? std::stoi(other) : 60342134);
}

hipError_t hipGetDeviceCount(int* count) {
  *count = 2;
  return record(__func__);
}
hipError_t hipGetDevice(int* device) { return answer(device, current_device); }
hipError_t hipSetDevice(int device) {
  return device < 0 || device > 1 ? hipErrorInvalidDevice : answer(&current_device, device);
}
hipError_t hipDeviceSynchronize() { return record(__func__); }
hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return answer(bytes, (device == 0 ? 64UL : 24UL) << 30U);
}
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  std::strncpy(name, device == 0 ? "Stand-in CDNA" : "Stand-in RDNA", static_cast<size_t>(length));
  return hipSuccess;
}
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600* properties, int device) {
  std::memset(properties, 'x', sizeof *properties);
  const char* other = std::getenv("STAND_IN_ARCHITECTURE");
  const char* first = other != nullptr ? other : "gfx90a:sramecc+:xnack-";
  std::strncpy(properties->gcnArchName, device == 0 ? first : "gfx1100", sizeof properties->gcnArchName - 1);
  return hipSuccess;
}
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  switch (attribute) {
  case hipDeviceAttributeCooperativeLaunch: return answer(value, device);
  case hipDeviceAttributeWarpSize: return answer(value, device == 0 ? 64 : 32);
  case hipDeviceAttributeMultiprocessorCount: return answer(value, device == 0 ? 104 : 48);
  case hipDeviceAttributeL2CacheSize: return answer(value, 8 << 20);
  case hipDeviceAttributeMaxSharedMemoryPerBlock: return answer(value, 65536);
  case hipDeviceAttributeMemoryClockRate: return answer(value, 1600000);
  case hipDeviceAttributeMemoryBusWidth: return answer(value, device == 0 ? 4096 : 384);
  case hipDeviceAttributeMaxGridDimX: return answer(value, 2147483647);
  case hipDeviceAttributeMaxGridDimY: return answer(value, 65536);
  case hipDeviceAttributeMaxGridDimZ: return answer(value, 65535);
  default: return hipErrorInvalidValue;
  }
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) { return create(__func__, module, {image}); }
hipError_t hipModuleUnload(hipModule_t module) { return destroy(__func__, module); }
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  if (module->size_of(name + std::string(".kd")) == 0) return hipErrorNotFound;
  *function = &module->functions.emplace_back(ihipModuleSymbol_t{name});
  return record(__func__, name);
}
hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, size_t* bytes, hipModule_t module, const char* name) {
  *bytes = module->size_of(name + std::string(".managed"));
  if (*bytes == 0) *bytes = module->size_of(name);
  if (*bytes == 0) return hipErrorNotFound;
  *address = module->variables.try_emplace(name, *bytes, '\0').first->second.data();
  return record(__func__);
}
hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t /*function*/) {
  switch (attribute) {
  case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return answer(value, 256);
  case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return answer(value, 512);
  case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return answer(value, 16);
  case HIP_FUNC_ATTRIBUTE_NUM_REGS: return answer(value, 40);
  default: return hipErrorInvalidValue;
  }
}
hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t /*function*/, int threads,
                                                              size_t shared) {
  return answer(blocks, std::min<size_t>(2048 / threads, 65536 / (shared + 512)));
}
/// Every kernel of the tests takes an int first.
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                 unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared,
                                 hipStream_t stream, void** arguments, void** extra) {
  if (extra != nullptr) return hipErrorInvalidValue;
  return record(__func__,
                fmt::format("{}<<<{}x{}x{}, {}x{}x{}, {}, {}>>>({})", function->name, blocks_x, blocks_y, blocks_z,
                            threads_x, threads_y, threads_z, shared, label(stream), *static_cast<int*>(arguments[0])));
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned blocks_x, unsigned blocks_y,
                                            unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                            unsigned threads_z, unsigned shared, hipStream_t stream, void** arguments) {
  (void)record(__func__);
  return hipModuleLaunchKernel(function, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z, shared, stream,
                               arguments, nullptr);
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  const hipError_t status = record(__func__, bytes);
  return status == hipSuccess ? answer(memory, std::malloc(bytes)) : status;
}
hipError_t hipFree(void* memory) {
  std::free(memory);
  return record(__func__);
}
hipError_t hipMemGetAddressRange(hipDeviceptr_t*, size_t*, hipDeviceptr_t) { return hipErrorNotFound; }
hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  *total = 2000;
  return answer(free, 1000 + current_device);
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  if (kind != hipMemcpyDefault) return hipErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return record(__func__, bytes, label(stream));
}
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  std::memset(to, value, bytes);
  return record(__func__, bytes, label(stream));
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  static ihipStream_t only; // Not allocated: one that outlives the runtime is never destroyed.
  *stream = &only;
  return record(__func__);
}
hipError_t hipStreamDestroy(hipStream_t /*stream*/) { return record(__func__); }
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  state.captured = stream;
  return answer(&state.capture, hipStreamCaptureStatusActive);
}
hipError_t hipStreamEndCapture(hipStream_t /*stream*/, void** /*graph*/) {
  state.captured = nullptr;
  return std::exchange(state.capture, hipStreamCaptureStatusNone) == hipStreamCaptureStatusActive
             ? hipSuccess
             : hipErrorInvalidValue;
}
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return answer(mode, std::exchange(capture_mode, *mode));
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return answer(status, stream == state.captured ? state.capture : hipStreamCaptureStatusNone);
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  if (stream != nullptr && stream == state.captured) state.capture = hipStreamCaptureStatusInvalidated;
  return record(__func__, label(stream));
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return event == nullptr || flags != 0 ? hipErrorInvalidValue : record(__func__, label(stream));
}

hipError_t hipEventCreate(hipEvent_t* event) { return create(__func__, event); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(__func__, event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return event == nullptr ? hipErrorInvalidValue : record(__func__, label(stream));
}
hipError_t hipEventSynchronize(hipEvent_t /*event*/) { return record(__func__); }
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return answer(milliseconds, start == stop ? 0 : 1.5);
}

} // extern "C"
