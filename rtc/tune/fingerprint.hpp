#pragma once

#include <kiln/image.hpp>

namespace kiln::tuning {

/// Equal for two images that hold the same machine code and data, launch alike and agree on `host_parameters`,
/// whatever the values that they were made from.
[[nodiscard]] std::string fingerprint(const Image& image, int sm_count,
                                      const std::vector<std::string>& host_parameters);

} // namespace kiln::tuning
