#pragma once

#include <kiln/target.hpp>

#include <cstdint>
#include <vector>

// NVIDIA's container for the cubins and the PTX of one module. It is undocumented, and the same in CUDA 12 and 13.
namespace kiln::rtc::cuda {

struct FatbinHeader {
  std::uint32_t magic = 0xba55ed50;
  std::uint16_t version = 1;
  std::uint16_t header_bytes = sizeof(FatbinHeader);
  std::uint64_t bytes = 0; ///< Of the images that follow.
};

struct ImageHeader {
  enum Kind : std::uint16_t { ptx = 1, cubin = 2, lto = 8 };
  static constexpr std::uint64_t lz4 = 0x2000;
  static constexpr std::uint64_t zstd = 0x8000;
  static constexpr std::uint64_t variant_a = 0x100000;
  static constexpr std::uint64_t variant_f = 0x200000;

  std::uint16_t kind = cubin;
  std::uint16_t version = 0x101;
  std::uint32_t header_bytes = sizeof(ImageHeader); ///< With the texts that follow it.
  std::uint64_t bytes = 0;                          ///< As stored, with padding.
  std::uint32_t compressed_bytes = 0;
  std::uint32_t options = 0; ///< Where their offset and length stand; 0 if there are none.
  std::uint16_t minor = 7;   ///< The version of PTX, or of the cubin's format.
  std::uint16_t major = 1;
  std::uint32_t architecture = 0;
  std::uint64_t name = 0;
  std::uint64_t flags = 0x11; ///< 64 bits, on Linux.
  std::uint64_t reserved = 0;
  std::uint64_t plain_bytes = 0; ///< 0 unless it is compressed.
};

/// With the options that ptxas is to assemble it with.
[[nodiscard]] std::string ptx_image(std::string_view ptx, std::string_view options);
/// `like` is the header of the cubin that it replaces, if any: newer ones say what the code needs of a GPU.
[[nodiscard]] std::string cubin_image(std::string_view cubin, std::string_view target, std::string_view like = {});
[[nodiscard]] std::string fatbin_of(const std::vector<std::string>& images);

} // namespace kiln::rtc::cuda
