#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

// How large the files that users hand to kiln may be. docs/commands.md lists the same limits.
namespace kiln {

struct InputLimit {
  std::string_view what; ///< "baseline"
  std::uint64_t bytes;
  std::uint64_t memory_per_byte; ///< What reading it takes. Where memory is short, that lowers the limit.

  /// The limit for this process.
  [[nodiscard]] std::uint64_t most() const;
  /// Throws InputError that names the limit.
  [[noreturn]] void refuse(const std::string& file) const;
};

namespace input {
inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
inline constexpr InputLimit source{"source", 128 * mebibyte, 0};
inline constexpr InputLimit ptx{"PTX", 1024 * mebibyte, 8};
inline constexpr InputLimit device_code{"device code of one module", 1024 * mebibyte, 8};
inline constexpr InputLimit bundle{"bundle", 2048 * mebibyte, 2};
inline constexpr InputLimit baseline{"baseline", 256 * mebibyte, 4};
inline constexpr InputLimit journal{"journal file", 64 * mebibyte, 4};
inline constexpr InputLimit recording{"recorded space", 1024 * mebibyte, 4};
inline constexpr InputLimit matrix{"matrix", 65536 * mebibyte, 4};
} // namespace input

/// Throws InputError if it cannot be read or passes the limit. A regular file is refused unread.
[[nodiscard]] std::string read_input(const std::filesystem::path& path, const InputLimit& limit);

/// At most so many bytes from the start of a regular file, or from its end. Empty if it cannot be read.
[[nodiscard]] std::string read_start(const std::filesystem::path& path, std::size_t most);
[[nodiscard]] std::string read_end(const std::filesystem::path& path, std::size_t most);

} // namespace kiln
