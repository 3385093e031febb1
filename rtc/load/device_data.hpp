#pragma once

#include "rtc/toolchain/driver.hpp"

namespace kiln::detail {

struct DeviceData {
  std::shared_ptr<rtc::Driver> driver;
  Target target;
  DeviceInfo info; ///< The driver's, with the warp size of `target`.

  /// What the driver takes. Throws InputError for another back end's stream.
  [[nodiscard]] void* native(StreamRef stream) const {
    if (!stream.belongs_to(target.backend())) [[unlikely]]
      refuse_stream();
    return stream.native();
  }

private:
  [[noreturn]] void refuse_stream() const;
};

} // namespace kiln::detail

namespace kiln::rtc {

/// A device that runs on `driver`, at `target` if one is given and else at the driver's own.
[[nodiscard]] Device make_device(std::shared_ptr<Driver> driver, const std::optional<Target>& target = {});

} // namespace kiln::rtc
