#pragma once

#include <kiln/room.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

namespace kiln {

/// How many blocks to launch. The size of a block is the kernel's `threads`.
struct Grid {
  enum class Kind { automatic, cover, blocks };
  Kind kind = Kind::automatic;
  std::array<std::int64_t, 3> extent{1, 1, 1};
  std::optional<std::size_t> shared_bytes{};
  detail::Room room{};

  /// Dynamic shared memory for this launch, in place of the kernel's `shared_bytes`.
  [[nodiscard]] constexpr Grid with_shared_bytes(std::size_t bytes) const { return {kind, extent, bytes, room}; }
};

namespace detail {
template <std::integral T> constexpr std::int64_t extent(T n) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  return std::cmp_greater(n, most) ? most : static_cast<std::int64_t>(n);
}
} // namespace detail

/// Enough blocks for so many items, given `threads` and `items_per_thread`. No items, no launch.
template <std::integral X, std::integral Y = int, std::integral Z = int> constexpr Grid cover(X x, Y y = 1, Z z = 1) {
  return {Grid::Kind::cover, {detail::extent(x), detail::extent(y), detail::extent(z)}};
}

/// Exactly so many blocks.
template <std::integral X, std::integral Y = int, std::integral Z = int> constexpr Grid blocks(X x, Y y = 1, Z z = 1) {
  return {Grid::Kind::blocks, {detail::extent(x), detail::extent(y), detail::extent(z)}};
}

/// The kernel's `blocks`; else `min_blocks` on each multiprocessor; else as many as fit at once.
constexpr Grid automatic() { return {}; }

} // namespace kiln
