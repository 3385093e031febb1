#pragma once

#include "rtc/attach_tuning/protocol.hpp"

namespace kiln::rtc::attach {

/// Launches of one kernel that a variant could serve: one problem size.
struct LaunchGroup {
  params::Variant common{}; ///< The block, grid and arguments that they all have.
  Sample typical{};
  double share = 0;      ///< Of the kernel's time.
  bool is_alone = false; ///< No other group has its block.
};

/// The one that takes most time comes first.
[[nodiscard]] std::vector<LaunchGroup> groups_of(const std::vector<Sample>& samples,
                                                 const params::Parameters& parameters);

/// Nothing if the launch has no such argument.
[[nodiscard]] std::optional<std::uint64_t> bits_at(const Sample& launch, const params::Scalar& scalar);
[[nodiscard]] bool serves(const params::Variant& variant, const Sample& launch);
/// The scalars that could be addresses, with the launch's values.
[[nodiscard]] std::vector<params::BakedScalar> addresses_in(const Sample& launch, const params::Parameters& parameters);

} // namespace kiln::rtc::attach
