#pragma once

#include "src/params/resolved.hpp"

#include <algorithm>

// The one list of a kernel's launch settings. The file's keys, the wrapper, the cache's key, the self-test's probe and
// the tuner all follow from it, so a new setting is a row here and a member of `Kernel`.
namespace kiln::params {

/// Whether `"bounds": "late"` keeps a setting from the source.
enum class Late { never, always, unless_named };

struct LaunchSetting {
  std::string_view name;
  std::array<int, 3> Kernel::* extents = nullptr; ///< For a shape, whose `.x`, `.y` and `.z` are parameters too.
  int Kernel::* number = nullptr;                 ///< With neither, it is worked out for a device and never baked.
  bool zero_unsets = false;
  Late late = Late::never;

  [[nodiscard]] constexpr bool is_shape() const { return extents != nullptr; }
  [[nodiscard]] constexpr bool is_baked() const { return is_shape() || number != nullptr; }
  [[nodiscard]] constexpr std::size_t parameters() const { return is_shape() ? 4 : 1; }

  // These are for one that is baked.
  /// For a shape, the product.
  [[nodiscard]] std::int64_t value(const Kernel& kernel) const;
  /// "32x8x1", "2".
  [[nodiscard]] std::string text(const Kernel& kernel) const;
  /// Its constants in a kernel's struct, by name: `threads`, `threads_x`...
  [[nodiscard]] std::vector<std::pair<std::string, std::int64_t>> members(const Kernel& kernel) const;
};

inline constexpr auto launch_settings = std::to_array<LaunchSetting>({
    {.name = "threads", .extents = &Kernel::threads, .late = Late::always},
    {.name = "items_per_thread", .extents = &Kernel::items_per_thread},
    {.name = "min_blocks", .number = &Kernel::min_blocks, .zero_unsets = true, .late = Late::always},
    {.name = "waves_per_simd", .number = &Kernel::waves_per_simd, .zero_unsets = true},
    {.name = "blocks", .zero_unsets = true},
    {.name = "shared_bytes", .number = &Kernel::shared_bytes, .late = Late::unless_named},
});

[[nodiscard]] constexpr const LaunchSetting* launch_setting(std::string_view name) {
  const auto* found = std::ranges::find(launch_settings, name, &LaunchSetting::name);
  return found == launch_settings.end() ? nullptr : found;
}

inline constexpr auto baked_settings = [] {
  std::array<LaunchSetting, std::ranges::count_if(launch_settings, &LaunchSetting::is_baked)> rows{};
  std::ranges::copy_if(launch_settings, rows.begin(), &LaunchSetting::is_baked);
  return rows;
}();

} // namespace kiln::params
