#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

// The names pass through cuda.h's macros, so each stands for the version of the function that the header describes.
#define KILN_CUDA_DRIVER_FUNCTIONS(X)                                                                                  \
  X(cuCtxGetCurrent)                                                                                                   \
  X(cuCtxGetDevice)                                                                                                    \
  X(cuCtxGetId)                                                                                                        \
  X(cuCtxSetCurrent)                                                                                                   \
  X(cuCtxSynchronize)                                                                                                  \
  X(cuDeviceGet)                                                                                                       \
  X(cuDeviceGetAttribute)                                                                                              \
  X(cuDeviceGetCount)                                                                                                  \
  X(cuDeviceGetName)                                                                                                   \
  X(cuDevicePrimaryCtxGetState)                                                                                        \
  X(cuDevicePrimaryCtxRelease)                                                                                         \
  X(cuDevicePrimaryCtxRetain)                                                                                          \
  X(cuDeviceTotalMem)                                                                                                  \
  X(cuDriverGetVersion)                                                                                                \
  X(cuEventCreate)                                                                                                     \
  X(cuEventDestroy)                                                                                                    \
  X(cuEventRecord)                                                                                                     \
  X(cuEventSynchronize)                                                                                                \
  X(cuFuncGetAttribute)                                                                                                \
  X(cuFuncGetModule)                                                                                                   \
  X(cuFuncSetAttribute)                                                                                                \
  X(cuGetErrorName)                                                                                                    \
  X(cuGetErrorString)                                                                                                  \
  X(cuInit)                                                                                                            \
  X(cuLaunchKernelEx)                                                                                                  \
  X(cuLaunchKernel)                                                                                                    \
  X(cuLinkAddData)                                                                                                     \
  X(cuLinkComplete)                                                                                                    \
  X(cuLinkCreate)                                                                                                      \
  X(cuLinkDestroy)                                                                                                     \
  X(cuMemAlloc)                                                                                                        \
  X(cuMemFree)                                                                                                         \
  X(cuMemGetAddressRange)                                                                                              \
  X(cuMemGetInfo)                                                                                                      \
  X(cuMemRelease)                                                                                                      \
  X(cuMemRetainAllocationHandle)                                                                                       \
  X(cuMemcpyAsync)                                                                                                     \
  X(cuMemsetD8Async)                                                                                                   \
  X(cuModuleGetFunction)                                                                                               \
  X(cuModuleGetGlobal)                                                                                                 \
  X(cuModuleLoadDataEx)                                                                                                \
  X(cuModuleUnload)                                                                                                    \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                                       \
  X(cuOccupancyMaxActiveClusters)                                                                                      \
  X(cuPointerGetAttributes)                                                                                            \
  X(cuStreamCreate)                                                                                                    \
  X(cuStreamDestroy)                                                                                                   \
  X(cuStreamIsCapturing)                                                                                               \
  X(cuStreamSynchronize)                                                                                               \
  X(cuStreamWaitEvent)                                                                                                 \
  X(cuThreadExchangeStreamCaptureMode)

namespace kiln::rtc::cuda {

/// The functions of libcuda.so.1 that kiln calls.
struct DriverApi {
#define KILN_CUDA_MEMBER(name) decltype(&::name) name; // NOLINT(bugprone-macro-parentheses): a declarator.
  KILN_CUDA_DRIVER_FUNCTIONS(KILN_CUDA_MEMBER)
  KILN_CUDA_MEMBER(cuEventElapsedTime)
  // Null where a driver lacks them.
  KILN_CUDA_MEMBER(cuUserObjectCreate)
  KILN_CUDA_MEMBER(cuGraphRetainUserObject)
#undef KILN_CUDA_MEMBER
  CUresult (*capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                           std::size_t*); ///< cuStreamGetCaptureInfo_v2
  CUresult (*parameter_info)(CUfunction, std::size_t index, std::size_t* offset, std::size_t* size); ///< From 12.4.

  /// "out of memory (CUDA_ERROR_OUT_OF_MEMORY)"
  [[nodiscard]] std::string describe(CUresult result) const;
  /// "CUDA 13.0"
  [[nodiscard]] std::string version() const;

  /// Throws DeviceError: "cannot `action`: ...".
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS) [[unlikely]]
      fail(result, action);
  }
  [[noreturn]] void fail(CUresult result, std::string_view action) const;
};

/// Opened and initialised; valid until the process ends. Throws UnavailableError.
[[nodiscard]] const DriverApi& driver_api();

} // namespace kiln::rtc::cuda
