#pragma once

#include "rtc/cuda/driver/api.hpp"
#include "src/support/handle.hpp"

#include <atomic>
#include <mutex>

namespace kiln::rtc::cuda {

/// Makes a context current for a scope, then restores the caller's, or the caller's having none.
class ContextScope {
public:
  ContextScope(const DriverApi& api, CUcontext context) : api_(api) {
    api.check(api.cuCtxGetCurrent(&previous_), "ask for the current context");
    switched_ = previous_ != context;
    if (switched_) api.check(api.cuCtxSetCurrent(context), "enter the device's context");
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (switched_) api_.cuCtxSetCurrent(previous_);
  }

private:
  const DriverApi& api_;
  CUcontext previous_ = nullptr;
  bool switched_ = false;
};

/// The context that a device's objects live in.
class Context {
public:
  /// With no `adopted` context it is the device's primary one, retained at first use.
  Context(const DriverApi& api, CUdevice device, CUcontext adopted);

  [[nodiscard]] const DriverApi& api() const noexcept { return api_; }
  /// Throws DeviceError if the application has reset the device since.
  [[nodiscard]] CUcontext get() const;
  [[nodiscard]] ContextScope enter() const { return {api_, get()}; }

  /// Gives an object back to the driver, unless it went with the context or with the driver.
  template <class Object> void destroy(CUresult (*function)(Object), Object object) const noexcept {
    CUcontext previous = nullptr;
    if (!alive() || api_.cuCtxGetCurrent(&previous) != CUDA_SUCCESS) return;
    if (api_.cuCtxSetCurrent(context_.get()) != CUDA_SUCCESS) return;
    // Freeing would otherwise fail, and spoil a graph that any thread is capturing.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    api_.cuThreadExchangeStreamCaptureMode(&mode);
    function(object);
    api_.cuThreadExchangeStreamCaptureMode(&mode);
    api_.cuCtxSetCurrent(previous);
  }

private:
  [[nodiscard]] Handle<CUcontext> retain_primary() const;
  void keep(Handle<CUcontext> context) const;
  [[nodiscard]] bool alive() const noexcept;

  const DriverApi& api_;
  CUdevice device_;
  mutable std::mutex first_use_;
  mutable std::atomic<bool> ready_ = false;
  mutable Handle<CUcontext> context_;
  mutable unsigned long long id_ = 0; ///< A primary context keeps its handle over a reset, but not this.
};

} // namespace kiln::rtc::cuda
