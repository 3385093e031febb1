#pragma once

#include "src/params/resolved.hpp"

#include <algorithm>
#include <limits>

// The one list of a kernel's launch settings. The file's keys, the wrapper, the cache's key, the self-test's probe and
// the tuner all follow from it, so a new setting is a row here and a member of `Kernel`.
namespace kiln::params {

/// Whether `"bounds": "late"` keeps a setting from the source.
enum class Late { never, always, unless_named };

struct LaunchSetting {
  std::string_view name;
  std::array<int, 3> Kernel::* extents = nullptr; ///< For a shape, whose `.x`, `.y` and `.z` are parameters too.
  int Kernel::* number = nullptr;                 ///< With neither, it is worked out for a device and never baked.
  std::optional<int> unset{};                     ///< Stands for no value, whatever the range.
  int most = std::numeric_limits<int>::max();
  Late late = Late::never;
  bool is_flag = false;
  bool is_never_baked = false; ///< It is for the driver or the assembler, so a source cannot read it.
  /// An older program may have a constant of its name. So a kernel has it only where a file or a value names it, and
  /// never beside such a constant.
  bool is_optional = false;

  [[nodiscard]] constexpr bool is_shape() const { return extents != nullptr; }
  [[nodiscard]] constexpr bool is_resolved() const { return is_shape() || number != nullptr; }
  [[nodiscard]] constexpr bool is_baked() const { return is_resolved() && !is_never_baked; }
  [[nodiscard]] constexpr std::size_t parameters() const { return is_shape() ? 4 : 1; }

  /// Whether a kernel's struct has a member of that name for it.
  [[nodiscard]] bool declares(std::string_view member) const;
  [[nodiscard]] bool is_in(const Kernel& kernel) const;

  // These are for one that is resolved.
  [[nodiscard]] bool is_at_default(const Kernel& kernel) const;
  /// For a shape, the product.
  [[nodiscard]] std::int64_t value(const Kernel& kernel) const;
  /// "32x8x1", "2".
  [[nodiscard]] std::string text(const Kernel& kernel) const;
  /// Its constants in a kernel's struct, by name: `threads`, `threads_x`... None if it is not in the kernel.
  [[nodiscard]] std::vector<std::pair<std::string, std::int64_t>> members(const Kernel& kernel) const;
};

inline constexpr auto launch_settings = std::to_array<LaunchSetting>({
    {.name = "threads", .extents = &Kernel::threads, .late = Late::always},
    {.name = "items_per_thread", .extents = &Kernel::items_per_thread},
    {.name = "min_blocks", .number = &Kernel::min_blocks, .unset = 0, .late = Late::always},
    {.name = "waves_per_simd", .number = &Kernel::waves_per_simd, .unset = 0},
    {.name = "blocks", .unset = 0},
    {.name = "shared_bytes", .number = &Kernel::shared_bytes, .late = Late::unless_named},
    {.name = "cluster", .extents = &Kernel::cluster, .is_optional = true},
    {.name = "cooperative", .number = &Kernel::cooperative, .is_flag = true, .is_optional = true},
    {.name = "carveout",
     .number = &Kernel::carveout,
     .unset = -1,
     .most = 100,
     .is_never_baked = true,
     .is_optional = true},
    {.name = "max_registers",
     .number = &Kernel::max_registers,
     .unset = 0,
     .is_never_baked = true,
     .is_optional = true},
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
