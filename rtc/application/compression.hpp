#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Both throw Error unless the bytes give exactly `size`, which has to be within the limit.
namespace kiln::rtc::application {

[[nodiscard]] std::string from_zstd(std::string_view bytes, std::uint64_t size);
[[nodiscard]] std::string from_lz4(std::string_view bytes, std::uint64_t size);

/// The length of the frame that the bytes start with. Throws Error.
[[nodiscard]] std::size_t zstd_length(std::string_view bytes);
[[nodiscard]] std::string to_zstd(std::string_view plain);

} // namespace kiln::rtc::application
