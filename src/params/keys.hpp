#pragma once

#include "src/params/launch_settings.hpp"

#include <array>
#include <string_view>

// The keys that each object of the two formats may hold. A test compares them with the JSON Schemas.
namespace kiln::params::keys {

template <std::size_t N> constexpr auto list(const std::string_view (&keys)[N]) { return std::to_array(keys); }

template <std::size_t N> constexpr auto with_launch_settings(const std::string_view (&keys)[N]) {
  std::array<std::string_view, N + launch_settings.size()> all{};
  std::ranges::transform(launch_settings, std::ranges::copy(keys, all.begin()).out, &LaunchSetting::name);
  return all;
}

inline constexpr auto defaults =
    list({"$schema",   "format",  "name",    "doc",          "application", "include_dirs", "system_include_dirs",
          "constants", "kernels", "asserts", "math",         "budget",      "options",      "defines",
          "compiler",  "bounds",  "link",    "shared_types", "selftest",    "targets"});
inline constexpr auto kernel =
    with_launch_settings({"doc", "source", "entry", "backends", "constants", "asserts", "math", "budget", "options",
                          "defines", "compiler", "bounds", "link", "threads_at_launch", "instances"});
// Those of a file that adds to a compiled application.
inline constexpr auto application =
    list({"$schema", "format", "name", "doc", "application", "kernels", "asserts", "budget", "selftest", "targets"});
inline constexpr auto built_kernel =
    list({"doc", "threads", "min_blocks", "waves_per_simd", "max_registers", "asserts", "budget"});
inline constexpr auto parameter =
    list({"type", "default", "min", "max", "step", "values", "min_length", "tune", "fixed", "doc"});
inline constexpr auto linked = list({"source", "options"});
inline constexpr auto assertion = list({"that", "message"});
inline constexpr auto budget = list({"registers", "spill_bytes", "stack_bytes", "shared_bytes", "fp64"});
inline constexpr auto backends = list({"cuda", "hip", "cpu"}); ///< In the order of `Backend`.
inline constexpr auto selftest = list({"targets"});
inline constexpr auto variant = list({"threads", "grid", "arguments", "bake", "min_blocks", "max_registers", "hint"});
inline constexpr auto overrides = list({"$schema", "format", "doc", "set", "targets", "tuned"});

} // namespace kiln::params::keys
