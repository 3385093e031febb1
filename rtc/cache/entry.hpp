#pragma once

#include "rtc/cache/file_header.hpp"

#include <optional>

namespace kiln::rtc::cache {

/// The sections of a stored file, as views. A remembered hash is an entry with a name and a digest alone,
/// and a remembered plan one with a name and an output.
struct Entry {
  std::string_view name{};   ///< Its file's name, so that a file in the wrong place is never taken.
  Digest files{};            ///< Of the content of the files that it depends on.
  std::string_view fields{}; ///< Packed, and read only to explain a miss.
  std::string_view output{}; ///< Packed; only the kiln build that wrote it has its key.

  [[nodiscard]] std::string encode() const;
  /// Nothing unless `bytes` are an intact entry of this format, written under `name`.
  [[nodiscard]] static std::optional<Entry> decode(std::string_view bytes, std::string_view name);
};

inline constexpr FileHeader entry_header{"KILNENTR", 1};

} // namespace kiln::rtc::cache
