#include "src/params/launch_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kiln::params {

bool LaunchSetting::declares(std::string_view member) const {
  if (!member.starts_with(name)) return false;
  member.remove_prefix(name.size());
  return member.empty() || (is_shape() && (member == "_x" || member == "_y" || member == "_z"));
}

bool LaunchSetting::is_in(const Kernel& kernel) const {
  return !is_optional || std::ranges::count(kernel.given, name) != 0;
}

bool LaunchSetting::is_at_default(const Kernel& kernel) const {
  return value(kernel) == (is_shape() ? 1 : unset.value_or(0));
}

std::int64_t LaunchSetting::value(const Kernel& kernel) const {
  if (!is_shape()) return kernel.*number;
  const auto [x, y, z] = kernel.*extents;
  return std::int64_t{x} * y * z;
}

std::string LaunchSetting::text(const Kernel& kernel) const {
  return is_shape() ? fmt::format("{}", fmt::join(kernel.*extents, "x")) : std::to_string(kernel.*number);
}

std::vector<std::pair<std::string, std::int64_t>> LaunchSetting::members(const Kernel& kernel) const {
  if (!is_in(kernel)) return {};
  std::vector<std::pair<std::string, std::int64_t>> all{{std::string(name), value(kernel)}};
  for (std::size_t axis = 0; is_shape() && axis < 3; ++axis)
    all.emplace_back(std::string(name) + '_' + "xyz"[axis], (kernel.*extents).at(axis));
  return all;
}

} // namespace kiln::params
