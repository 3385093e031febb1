#include "rtc/cuda/driver/api.hpp"

#include "src/support/library.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <fmt/format.h>

namespace kiln::rtc::cuda {
namespace {

Library open_libcuda() {
  try {
    return Library("libcuda.so.1");
  } catch (const UnavailableError& error) {
    throw UnavailableError("there is no NVIDIA driver: " + error.diagnostic().message);
  }
}

template <class... Parameters> CUresult needed_for_tuning(Parameters... /*arguments*/) {
  throw UnavailableError("this libcuda.so.1 lacks the functions that tuning needs");
}

/// A library that lacks only the tuner's functions can still launch.
template <class Function> void bind_function(Function*& member, const Library& library, const char* symbol) {
  const bool is_for_tuning = has_any(symbol, {"cuFuncGetModule", "cuMemGetAddressRange", "cuMemRelease",
                                              "cuMemRetainAllocationHandle", "cuPointerGetAttributes"});
  member = is_for_tuning ? library.find<Function>(symbol) : library.get<Function>(symbol);
  if (member == nullptr) member = needed_for_tuning;
}

DriverApi bind_functions(const Library& library) {
  DriverApi api{};
#define KILN_CUDA_TEXT(name) #name
#define KILN_CUDA_BIND(name) bind_function(api.name, library, KILN_CUDA_TEXT(name));
  KILN_CUDA_DRIVER_FUNCTIONS(KILN_CUDA_BIND)
#undef KILN_CUDA_BIND
#undef KILN_CUDA_TEXT
  // Drivers before 12.8 have only the first version, which has the same type.
  api.cuEventElapsedTime = library.find<decltype(::cuEventElapsedTime)>("cuEventElapsedTime_v2");
  if (api.cuEventElapsedTime == nullptr)
    api.cuEventElapsedTime = library.get<decltype(::cuEventElapsedTime)>("cuEventElapsedTime");
  api.cuUserObjectCreate = library.find<decltype(::cuUserObjectCreate)>("cuUserObjectCreate");
  api.cuGraphRetainUserObject = library.find<decltype(::cuGraphRetainUserObject)>("cuGraphRetainUserObject");
  api.capture_info = library.find<std::remove_pointer_t<decltype(api.capture_info)>>("cuStreamGetCaptureInfo_v2");
  api.parameter_info = library.find<std::remove_pointer_t<decltype(api.parameter_info)>>("cuFuncGetParamInfo");
  return api;
}

DriverApi start_driver() {
  const DriverApi api = bind_functions(open_libcuda());
  const CUresult result = api.cuInit(0);
  if (result == CUDA_SUCCESS) return api;
  std::string message = "the NVIDIA driver did not start: " + api.describe(result);
  if (const auto visible = environment("CUDA_VISIBLE_DEVICES")) message += "; CUDA_VISIBLE_DEVICES is " + *visible;
  throw UnavailableError(message);
}

} // namespace

std::string DriverApi::describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (cuGetErrorName(result, &name) == CUDA_SUCCESS && cuGetErrorString(result, &text) == CUDA_SUCCESS)
    return fmt::format("{} ({})", text, name);
  if (result == CUDA_ERROR_STUB_LIBRARY) return "libcuda.so.1 is the toolkit's stub";
  return fmt::format("CUDA error {}", static_cast<int>(result));
}

std::string DriverApi::version() const {
  int number = 0;
  check(cuDriverGetVersion(&number), "ask for the driver's version");
  return fmt::format("CUDA {}.{}", number / 1000, number % 1000 / 10);
}

void DriverApi::fail(CUresult result, std::string_view action) const {
  throw DeviceError(fmt::format("cannot {}: {}", action, describe(result)));
}

const DriverApi& driver_api() {
  // Nothing to destroy, so a static object's destructor may still use it.
  static_assert(std::is_trivially_destructible_v<DriverApi>);
  static const DriverApi api = start_driver();
  return api;
}

} // namespace kiln::rtc::cuda
