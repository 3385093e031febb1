#pragma once

#include "rtc/toolchain/driver.hpp"

#include <atomic>
#include <functional>
#include <mutex>

namespace kiln::detail {

struct ModuleData;

struct DeviceData {
  std::shared_ptr<rtc::Driver> driver;
  Target target;
  DeviceInfo info; ///< The driver's, with the warp size of `target`.

  std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>(); ///< For the next two.
  mutable std::vector<std::weak_ptr<const ModuleData>> modules{};     ///< The oldest first.
  /// While a tuner compares outputs, it sees the source of each download and copy before that is queued.
  mutable std::weak_ptr<const std::function<void(const void* from, std::size_t bytes, void* stream)>> copy_watcher{};
  std::unique_ptr<std::atomic<bool>> has_copy_watcher = std::make_unique<std::atomic<bool>>();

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
