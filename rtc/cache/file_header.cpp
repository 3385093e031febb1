#include "rtc/cache/file_header.hpp"

#include "src/support/wire.hpp"

namespace kiln::rtc::cache {
namespace {

constexpr std::size_t header_bytes = 32;

/// It covers the format's number, so that a flipped bit there reads as damage and not as another format.
Digest checksum(std::uint64_t format, std::string_view content) {
  Digest digest = Digest::of(content);
  digest.low ^= format;
  return digest;
}

} // namespace

std::string FileHeader::prepend_to(std::string_view content) const {
  const Digest sum = checksum(format, content);
  return (std::string(magic) + wire::pack(format, sum.high, sum.low)).append(content);
}

Digest FileHeader::checksum_in(std::string_view bytes) {
  return wire::unpack<Digest>(bytes.substr(header_bytes - sizeof(Digest)));
}

FileHeader::Opened FileHeader::open(std::string_view bytes) const {
  if (!bytes.starts_with(magic)) return {.state = magic.starts_with(bytes) ? State::damaged : State::foreign};
  if (bytes.size() < header_bytes) return {.state = State::damaged};
  std::uint64_t found = 0;
  Digest sum;
  wire::Reader(bytes.substr(magic.size()))(found, sum.high, sum.low);
  bytes.remove_prefix(header_bytes);
  if (sum != checksum(found, bytes)) return {.state = State::damaged};
  return {found == format ? State::intact : State::other_format, found, bytes};
}

} // namespace kiln::rtc::cache
