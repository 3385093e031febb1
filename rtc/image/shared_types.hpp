#pragma once

#include "rtc/image/image_data.hpp"
#include "rtc/signature/probe.hpp"

namespace kiln::rtc {

/// What one kernel's binary has recorded of a shared type.
struct Recorded {
  std::string kernel{};
  Layout layout{};
};

/// For each of the program's shared types, one for each kernel whose source defines it.
[[nodiscard]] std::vector<std::vector<Recorded>> recorded_in(const detail::ImageData& image);

/// A fault for each type that has more than one layout, since the host's can match only one.
[[nodiscard]] std::vector<Diagnostic> disagreements_in(const detail::ImageData& image);

/// If not, a type that has no record may be another kernel's.
[[nodiscard]] bool has_every_kernel(const detail::ImageData& image);
[[nodiscard]] std::string never_recorded(const params::SharedType& type);

/// "48 bytes aligned to 16"
[[nodiscard]] std::string text_of(const Layout& layout);

} // namespace kiln::rtc
