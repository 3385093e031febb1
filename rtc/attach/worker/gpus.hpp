#pragma once

#include "rtc/cache/cache.hpp"

#include <kiln/runtime.hpp>

namespace kiln::rtc::attach {

/// One of each kind that the node has, whether or not the environment hides it: an application may choose its GPU
/// later. Starting a driver takes long, so the cache remembers the answer until the node or its devices change.
[[nodiscard]] DeviceList gpus_of_the_node(Backend backend, Cache& cache);

} // namespace kiln::rtc::attach
