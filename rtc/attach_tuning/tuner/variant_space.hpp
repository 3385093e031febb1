#pragma once

#include "rtc/attach_tuning/tuner/launch_groups.hpp"
#include "rtc/tune/search/parameters.hpp"

namespace kiln::rtc::attach {

/// The variants that could serve a group of launches.
class VariantSpace final : public tuning::SettingsSpace {
public:
  /// With `bounds_only` the output cannot be checked, so nothing is baked but the block. `toolkit` is the
  /// major version of CUDA that compiled the kernel.
  VariantSpace(Settings current, std::string key, LaunchGroup group, bool bounds_only, int toolkit);

  [[nodiscard]] params::Variant variant(const tuning::Point& point) const;
  /// On one multiprocessor, of the launch by a kernel that needs this much.
  [[nodiscard]] int resident_blocks_with(const Resources& resources) const;
  [[nodiscard]] Settings settings(const tuning::Point& point) const override;

private:
  Settings current_;
  std::string key_;
  LaunchGroup group_;
};

} // namespace kiln::rtc::attach
