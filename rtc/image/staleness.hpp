#pragma once

#include "src/source/tree.hpp"

#include <kiln/image.hpp>

namespace kiln::rtc {

/// A digest of the kernel sources and their headers, wherever they lie and whatever the values. An image adds
/// the headers that only its compile could find.
[[nodiscard]] std::string source_digest(const Settings& settings, const Image* image = nullptr);

/// The paths of the program's files that went into it.
[[nodiscard]] std::vector<std::string> files_in(const Image& image);

/// A notice for each applied `"tuned"` record that was measured on another device, compiler or source.
[[nodiscard]] std::vector<Diagnostic> stale_tuning(const Image& image, source::Tree& tree);
/// `is_other_source` judges the `source` of a record.
[[nodiscard]] std::vector<Diagnostic> stale_tuning(const Settings& settings, const std::string& compiler,
                                                   const std::function<bool(const std::string&)>& is_other_source);

/// For an application, `source` is `KEY:CODE` for each kernel whose variants were measured, divided by spaces. Gives
/// that code, or "".
[[nodiscard]] std::string tuned_code(std::string_view source, const std::string& key);

} // namespace kiln::rtc
