#pragma once

#include "rtc/hip/driver/api.hpp"
#include "src/support/forks.hpp"

#include <kiln/error.hpp>

namespace kiln::rtc::hip {

/// Makes calls on one device, whichever is the thread's current one, and leaves that as it was.
class Context {
public:
  Context(std::shared_ptr<const Api> api, int device) : api_(std::move(api)), device_(device) {}

  /// Throws DeviceError.
  template <class Signature, class... Arguments>
  void call(Entry<Signature> Api::* entry, Arguments... arguments) const {
    if (!maker_.is_this_process()) throw DeviceError("the HIP runtime cannot be used after a fork");
    const Switch current(*api_, device_);
    api_->call((*api_).*entry, arguments...);
  }

  [[nodiscard]] bool has_address_range() const { return api_->address_range.function != nullptr; }

  [[nodiscard]] bool is_capturing(void* stream) const {
    int status = 0;
    call(&Api::is_capturing, stream, &status);
    return status != 0;
  }

  [[nodiscard]] int attribute(DeviceAttribute which) const {
    int value = 0;
    call(&Api::device_attribute, &value, which, device_);
    return value;
  }

  /// For destructors, which can do nothing about a failure. Whether it worked.
  template <class Signature, class... Arguments>
  bool clean_up(Entry<Signature> Api::* entry, Arguments... arguments) const noexcept {
    if (Api::has_shut_down() || !maker_.is_this_process()) return false;
    // Freeing would otherwise fail, and spoil a graph that any thread is capturing.
    int mode = capture_mode_relaxed;
    (void)api_->exchange_capture_mode.function(&mode);
    bool worked = true;
    try {
      call(entry, arguments...);
    } catch (const std::exception&) {
      worked = false;
    }
    (void)api_->exchange_capture_mode.function(&mode);
    return worked;
  }

private:
  class Switch {
  public:
    Switch(const Api& api, int device) : api_(api), device_(device) {
      api.call(api.get_device, &before_);
      if (before_ != device) api.call(api.set_device, device);
    }
    Switch(const Switch&) = delete;
    Switch& operator=(const Switch&) = delete;
    ~Switch() {
      if (before_ != device_) (void)api_.set_device.function(before_);
    }

  private:
    const Api& api_;
    int device_;
    int before_ = 0;
  };

  std::shared_ptr<const Api> api_;
  int device_;
  Maker maker_;
};

} // namespace kiln::rtc::hip
