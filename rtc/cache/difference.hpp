#pragma once

#include "rtc/plan/cache_key.hpp"

namespace kiln::rtc::cache {

/// One phrase for each field that differs: "value unroll is 2, not 4", "file common.h differs".
[[nodiscard]] std::vector<std::string> differences(const std::vector<KeyField>& wanted,
                                                   const std::vector<KeyField>& stored);

} // namespace kiln::rtc::cache
