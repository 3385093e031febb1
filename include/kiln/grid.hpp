#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

namespace kiln {

namespace detail {
template <std::integral T> constexpr std::int64_t extent(T n) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  return std::cmp_greater(n, most) ? most : static_cast<std::int64_t>(n);
}

/// `dim3` and its like.
template <class T>
concept Extents = requires(T three) { extent(three.x), extent(three.y), extent(three.z); };
} // namespace detail

/// How many blocks to launch, and what else one launch may choose.
struct Grid {
  enum class Kind { automatic, cover, blocks };
  Kind kind = Kind::automatic;
  std::array<std::int64_t, 3> extent{1, 1, 1};
  std::optional<std::size_t> shared_bytes{};
  std::optional<std::array<std::int64_t, 3>> threads{};
  std::optional<int> priority{};
  bool overlaps_previous = false;

  /// Dynamic shared memory for this launch, in place of the kernel's `shared_bytes`.
  [[nodiscard]] constexpr Grid with_shared_bytes(std::size_t bytes) const { return with(&Grid::shared_bytes, bytes); }
  /// The block, for a kernel with `"threads_at_launch"`. Its `threads` bound the size.
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  [[nodiscard]] constexpr Grid with_threads(X x, Y y = 1, Z z = 1) const {
    return with(&Grid::threads, std::array{detail::extent(x), detail::extent(y), detail::extent(z)});
  }
  [[nodiscard]] constexpr Grid with_threads(detail::Extents auto block) const {
    return with_threads(block.x, block.y, block.z);
  }
  /// In place of the stream's, on CUDA's scale: 0 is the least urgent, and -1 is more so. Only NVIDIA heeds it.
  [[nodiscard]] constexpr Grid with_priority(int level) const { return with(&Grid::priority, level); }
  /// Programmatic dependent launch: from sm_90 on, the kernel may start before the stream's previous one has ended.
  /// It has to call `kiln::wait_for_previous_kernel()` before it touches what that one does.
  [[nodiscard]] constexpr Grid with_overlap() const { return with(&Grid::overlaps_previous, true); }

private:
  template <class Member, class T> [[nodiscard]] constexpr Grid with(Member Grid::* member, T value) const {
    Grid changed = *this;
    changed.*member = Member(value);
    return changed;
  }
};

/// Enough blocks for so many items, given `threads` and `items_per_thread`, in whole clusters. No items, no launch.
template <std::integral X, std::integral Y = int, std::integral Z = int> constexpr Grid cover(X x, Y y = 1, Z z = 1) {
  return {Grid::Kind::cover, {detail::extent(x), detail::extent(y), detail::extent(z)}};
}

/// Exactly so many blocks.
template <std::integral X, std::integral Y = int, std::integral Z = int> constexpr Grid blocks(X x, Y y = 1, Z z = 1) {
  return {Grid::Kind::blocks, {detail::extent(x), detail::extent(y), detail::extent(z)}};
}
constexpr Grid blocks(detail::Extents auto grid) { return blocks(grid.x, grid.y, grid.z); }

/// The kernel's `blocks`; else `min_blocks` on each multiprocessor; else as many as fit at once.
/// The last two are rounded down to whole clusters.
constexpr Grid automatic() { return {}; }

} // namespace kiln
