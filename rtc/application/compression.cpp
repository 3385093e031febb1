#include "rtc/application/compression.hpp"

#include "src/support/input.hpp"

#include <kiln/error.hpp>

#include <lz4.h>
#include <zstd.h>

#include <utility>

namespace kiln::rtc::application {
namespace {

[[noreturn]] void refuse_damaged() { throw Error("its compressed code is damaged"); }

/// No byte that is stored gives more than `best_ratio`, so a header alone cannot make it allocate much.
std::string room_for(std::string_view bytes, std::uint64_t size, std::uint64_t best_ratio) {
  if (size / best_ratio > bytes.size()) refuse_damaged();
  if (size > 4 * input::mebibyte && size > input::device_code.most()) input::device_code.refuse("");
  return std::string(size, '\0');
}

} // namespace

std::string from_zstd(std::string_view bytes, std::uint64_t size) {
  std::string plain = room_for(bytes, size, ZSTD_BLOCKSIZE_MAX / 4);
  if (ZSTD_decompress(plain.data(), plain.size(), bytes.data(), bytes.size()) != size) refuse_damaged();
  return plain;
}

std::string to_zstd(std::string_view plain) {
  std::string bytes(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size = ZSTD_compress(bytes.data(), bytes.size(), plain.data(), plain.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw Error(ZSTD_getErrorName(size));
  bytes.resize(size);
  return bytes;
}

std::string from_lz4(std::string_view bytes, std::uint64_t size) {
  std::string plain = room_for(bytes, size, 256);
  if (!std::in_range<int>(bytes.size())) refuse_damaged();
  const int made =
      LZ4_decompress_safe(bytes.data(), plain.data(), static_cast<int>(bytes.size()), static_cast<int>(size));
  if (std::cmp_not_equal(made, size)) refuse_damaged();
  return plain;
}

std::size_t zstd_length(std::string_view bytes) {
  const std::size_t length = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  if (ZSTD_isError(length) != 0) refuse_damaged();
  return length;
}

} // namespace kiln::rtc::application
