#pragma once

#include <kiln/export.hpp>

#include <array>
#include <string>
#include <string_view>

namespace kiln {

namespace detail {
struct DeviceLimits;
}

enum class Backend { cuda, hip, cpu };

[[nodiscard]] KILN_API std::string_view name_of(Backend backend) noexcept;

/// What to compile for. It needs no device; `Device::target()` gives the target of one that is present.
class KILN_API Target {
public:
  /// `sm_90`, `sm_90a`, `gfx90a:xnack-`, `gfx1100:warp64`, `cpu`, `cpu:warp64`. Throws InputError.
  explicit Target(std::string_view spelling);

  /// The same target, matching the `device:` selectors that fit `name`.
  [[nodiscard]] Target with_device_name(std::string name) const;

  /// The canonical spelling.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Without variant or features: `sm_90`, `gfx90a`, `cpu`.
  [[nodiscard]] const std::string& architecture() const noexcept { return architecture_; }
  [[nodiscard]] const std::string& device_name() const noexcept { return device_name_; }
  [[nodiscard]] Backend backend() const noexcept { return backend_; }
  [[nodiscard]] int warp_size() const noexcept { return warp_size_; }

  friend bool operator==(const Target& one, const Target& other) {
    return one.name_ == other.name_ && one.device_name_ == other.device_name_;
  }

private:
  friend struct detail::DeviceLimits;
  std::string name_;
  std::string architecture_;
  std::string device_name_;
  Backend backend_ = Backend::cpu;
  int warp_size_ = 0;
  std::array<int, 4> device_limits_{};
};

} // namespace kiln
