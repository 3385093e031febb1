#pragma once

#include <functional>
#include <string_view>

namespace kiln::rtc {

/// In a worker, this is called on a compiler's own stack with each path that it is about to `fopen`. It must not throw.
inline std::function<void(std::string_view)> before_opening;

} // namespace kiln::rtc
