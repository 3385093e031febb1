#pragma once

#include "rtc/image/image_data.hpp"

// What a binary's code needs of its launch, against what its kernels' entries say.
namespace kiln::rtc {

/// A warning for each kernel that synchronises its grid and is not cooperative. The call may never be reached.
[[nodiscard]] std::vector<Diagnostic> grid_syncs_without_key(const Settings& settings,
                                                             const detail::BinaryData& binary);

/// An error for each kernel whose `cluster` is not the source's `__cluster_dims__`.
[[nodiscard]] std::vector<Diagnostic> contradicted_clusters(const Settings& settings, const detail::BinaryData& binary);

} // namespace kiln::rtc
