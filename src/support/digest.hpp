#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// 128 bits of XXH3: proof against accidents, not against an attacker.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  [[nodiscard]] static Digest of(std::string_view bytes) noexcept;
  /// The digest of this one followed by `bytes`; where one piece ends counts.
  [[nodiscard]] Digest then(std::string_view bytes) const noexcept;
  [[nodiscard]] Digest then(const Digest& other) const noexcept;
  [[nodiscard]] std::string hex() const;

  friend bool operator==(const Digest&, const Digest&) = default;
  friend std::strong_ordering operator<=>(const Digest&, const Digest&) = default;
};

void fields(auto& io, Digest& d) { io(d.high, d.low); }

} // namespace kiln
