#pragma once

#include <kiln/image.hpp>

namespace kiln::rtc {

/// A digest of the kernel sources and their headers, wherever they lie and whatever the values.
[[nodiscard]] std::string source_digest(const Settings& settings);

/// A notice for each applied `"tuned"` record that was measured on another device, compiler or source.
[[nodiscard]] std::vector<Diagnostic> stale_tuning(const Image& image);

} // namespace kiln::rtc
