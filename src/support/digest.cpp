#include "src/support/digest.hpp"

#include <fmt/compile.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace kiln {

Digest Digest::of(std::string_view bytes) noexcept {
  const XXH128_hash_t hash = XXH3_128bits(bytes.empty() ? "" : bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Digest Digest::then(std::string_view bytes) const noexcept { return then(of(bytes)); }

Digest Digest::then(const Digest& other) const noexcept {
  const std::array words{high, low, other.high, other.low};
  return of({reinterpret_cast<const char*>(words.data()), sizeof words});
}

std::string Digest::hex() const { return fmt::format(FMT_COMPILE("{:016x}{:016x}"), high, low); }

} // namespace kiln
