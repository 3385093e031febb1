#include "src/params/launch_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kiln::params {

std::int64_t LaunchSetting::value(const Kernel& kernel) const {
  if (!is_shape()) return kernel.*number;
  const auto [x, y, z] = kernel.*extents;
  return std::int64_t{x} * y * z;
}

std::string LaunchSetting::text(const Kernel& kernel) const {
  return is_shape() ? fmt::format("{}", fmt::join(kernel.*extents, "x")) : std::to_string(kernel.*number);
}

std::vector<std::pair<std::string, std::int64_t>> LaunchSetting::members(const Kernel& kernel) const {
  std::vector<std::pair<std::string, std::int64_t>> all{{std::string(name), value(kernel)}};
  for (std::size_t axis = 0; is_shape() && axis < 3; ++axis)
    all.emplace_back(std::string(name) + '_' + "xyz"[axis], (kernel.*extents).at(axis));
  return all;
}

} // namespace kiln::params
