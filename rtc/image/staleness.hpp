#pragma once

#include <kiln/image.hpp>

namespace kiln::rtc {

/// A digest of the kernel sources and their headers, wherever they lie and whatever the values. An image adds
/// the headers that only its compile could find.
[[nodiscard]] std::string source_digest(const Settings& settings, const Image* image = nullptr);

/// The paths of the program's files that went into it.
[[nodiscard]] std::vector<std::string> files_in(const Image& image);

/// A notice for each applied `"tuned"` record that was measured on another device, compiler or source.
[[nodiscard]] std::vector<Diagnostic> stale_tuning(const Image& image);
/// A record has to hold each of `sources`.
[[nodiscard]] std::vector<Diagnostic> stale_tuning(const Settings& settings, const std::string& compiler,
                                                   const std::vector<std::string>& sources);

} // namespace kiln::rtc
