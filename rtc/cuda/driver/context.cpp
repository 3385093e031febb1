#include "rtc/cuda/driver/context.hpp"

#include <kiln/error.hpp>

namespace kiln::rtc::cuda {

Context::Context(const DriverApi& api, CUdevice device, CUcontext adopted) : api_(api), device_(device) {
  if (adopted == nullptr) return;
  unsigned flags = 0;
  int active = 0;
  api.check(api.cuDevicePrimaryCtxGetState(device, &flags, &active), "ask about the primary context");
  // Only a primary context can be retained. Any other is the application's to keep alive.
  Handle<CUcontext> primary = active != 0 ? retain_primary() : Handle<CUcontext>();
  keep(primary.get() == adopted ? std::move(primary) : Handle<CUcontext>(adopted, nullptr));
}

CUcontext Context::get() const {
  if (!ready_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(first_use_);
    if (!ready_) keep(retain_primary());
  }
  if (!alive()) throw DeviceError("the device's context has been reset or destroyed; get a new kiln::Device");
  return context_.get();
}

Handle<CUcontext> Context::retain_primary() const {
  CUcontext context = nullptr;
  api_.check(api_.cuDevicePrimaryCtxRetain(&context, device_), "create a context");
  return {context, [release = api_.cuDevicePrimaryCtxRelease, device = device_](CUcontext) { release(device); }};
}

void Context::keep(Handle<CUcontext> context) const {
  api_.check(api_.cuCtxGetId(context.get(), &id_), "identify the context");
  context_ = std::move(context);
  ready_.store(true, std::memory_order_release);
}

bool Context::alive() const noexcept {
  unsigned long long id = 0;
  return api_.cuCtxGetId(context_.get(), &id) == CUDA_SUCCESS && id == id_;
}

} // namespace kiln::rtc::cuda
