#include "rtc/application/fatbin_images.hpp"

#include "rtc/application/compression.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"
#include "src/target/spelling.hpp"

namespace kiln::rtc::application {
namespace {

using cuda::ImageHeader;

bool runs(const Target& gpu, const FatbinImage& image) {
  const auto has = leading_number<std::uint32_t>(gpu.architecture().substr(3));
  const std::uint32_t needs = image.header.architecture;
  if (image.variant() == "a") return has == needs;
  if (image.is_ptx()) return has >= needs && (image.variant().empty() || has / 10 == needs / 10);
  const std::string name = "sm_" + std::to_string(needs);
  return find_limits(name) != nullptr && runs_code(gpu, Target(name));
}

} // namespace

std::string FatbinImage::variant() const {
  return (header.flags & ImageHeader::variant_a) != 0 ? "a" : (header.flags & ImageHeader::variant_f) != 0 ? "f" : "";
}

std::string FatbinImage::code() const {
  const std::string_view stored = bytes.substr(header.header_bytes);
  std::string code;
  if ((header.flags & ImageHeader::zstd) != 0)
    code = from_zstd(slice(stored, 0, header.compressed_bytes), header.plain_bytes);
  else if ((header.flags & ImageHeader::lz4) != 0)
    code = from_lz4(slice(stored, 0, header.compressed_bytes), header.plain_bytes);
  else if (header.plain_bytes != 0)
    throw Error("it is compressed in a way that kiln does not know");
  else
    code = stored;
  if (is_ptx()) code.resize(std::min(code.find('\0'), code.size()));
  if (is_ptx() && !has(code, ".version")) throw Error("its PTX is not text");
  return code;
}

std::vector<std::string> FatbinImage::options() const {
  std::vector<std::string> words;
  if (header.options == 0) return words;
  const auto [offset, length] = record_at<std::array<std::uint32_t, 2>>(bytes, header.options);
  for (const std::string_view word : split(slice(bytes, offset, length), ' '))
    if (!word.empty() &&
        !source::is_any(word, {"-v", "--verbose", "-w", "--disable-warnings", "-Werror", "--warning-as-error"}))
      words.emplace_back(word);
  return words;
}

std::size_t fatbin_length(std::string_view bytes) {
  const cuda::FatbinHeader known;
  const auto header = record_at<cuda::FatbinHeader>(bytes, 0);
  if (header.magic != known.magic || header.version != known.version || header.header_bytes != known.header_bytes)
    throw Error("it is no fatbin of CUDA 12 or 13");
  return sizeof header + slice(bytes, sizeof header, header.bytes).size();
}

std::vector<FatbinImage> images_in(std::string_view fatbin) {
  constexpr std::size_t most = 1000;
  std::vector<FatbinImage> images;
  for (fatbin.remove_prefix(sizeof(cuda::FatbinHeader)); !fatbin.empty();) {
    const auto header = record_at<ImageHeader>(fatbin, 0);
    if (header.version != ImageHeader().version || header.header_bytes < sizeof header)
      throw Error("it is no fatbin of CUDA 12 or 13");
    if (images.size() == most) throw Error("it has more than " + std::to_string(most) + " images");
    const std::size_t length = header.header_bytes + slice(fatbin, header.header_bytes, header.bytes).size();
    images.push_back({header, fatbin.substr(0, length)});
    fatbin.remove_prefix(length);
  }
  return images;
}

std::optional<FatbinImage> image_for(const std::vector<FatbinImage>& images, const Target& gpu) {
  const auto rank = [](const FatbinImage& image) {
    return std::tuple(image.is_cubin(), image.header.architecture, image.variant() == "a", image.variant() == "f");
  };
  std::optional<FatbinImage> best;
  for (const FatbinImage& image : images)
    if ((image.is_cubin() || image.is_ptx()) && runs(gpu, image) && (!best || rank(image) > rank(*best))) best = image;
  return best;
}

} // namespace kiln::rtc::application
