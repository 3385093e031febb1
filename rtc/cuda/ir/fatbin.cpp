#include "rtc/cuda/ir/fatbin.hpp"

#include "rtc/cuda/ir/ptx_tokens.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"

#include <array>

namespace kiln::rtc::cuda {
namespace {

template <class T> std::string bytes_of(const T& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

/// With at least one zero after it.
std::string padded(std::string_view bytes) { return std::string(bytes).append(8 - (bytes.size() % 8), '\0'); }

ImageHeader header_for(std::string_view target) {
  ImageHeader header{.architecture = leading_number<std::uint32_t>(target.substr(target.find('_') + 1))};
  if (target.ends_with('a')) header.flags |= ImageHeader::variant_a;
  if (target.ends_with('f')) header.flags |= ImageHeader::variant_f;
  return header;
}

std::string image_of(ImageHeader header, std::string_view texts, std::string_view code) {
  const std::string stored = padded(code);
  header.header_bytes = static_cast<std::uint32_t>(sizeof header + texts.size());
  header.bytes = stored.size();
  header.plain_bytes = header.compressed_bytes = 0;
  header.flags &= ~(ImageHeader::lz4 | ImageHeader::zstd);
  return bytes_of(header).append(texts) + stored;
}

std::string_view word_after(std::string_view ptx, std::string_view directive) {
  PtxTokens tokens(ptx);
  while (!tokens.peek().empty() && tokens.take() != directive) {}
  return tokens.peek();
}

} // namespace

std::string ptx_image(std::string_view ptx, std::string_view options) {
  const std::string_view version = word_after(ptx, ".version");
  ImageHeader header = header_for(word_after(ptx, ".target"));
  header.kind = ImageHeader::ptx;
  header.major = leading_number<std::uint16_t>(version);
  header.minor = leading_number<std::uint16_t>(version.substr(version.find('.') + 1));
  header.options = sizeof header;
  const std::array<std::uint32_t, 2> place{sizeof header + 8, static_cast<std::uint32_t>(options.size())};
  return image_of(header, bytes_of(place) + padded(options), ptx);
}

std::string cubin_image(std::string_view cubin, std::string_view target, std::string_view like) {
  if (like.empty()) return image_of(header_for(target), "", cubin);
  return image_of(record_at<ImageHeader>(like, 0), like.substr(sizeof(ImageHeader)), cubin);
}

std::string fatbin_of(const std::vector<std::string>& images) {
  const std::string all = join(images, "");
  return bytes_of(FatbinHeader{.bytes = all.size()}) + all;
}

} // namespace kiln::rtc::cuda
