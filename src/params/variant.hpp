#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

// A version of an application's kernel that serves only some launches. It crosses to workers and to the application.
namespace kiln::params {

/// A scalar argument, or a member of a struct that is passed by value.
struct Scalar {
  std::uint32_t parameter = 0; ///< From 0.
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  bool is_float = false;

  /// As a file spells it: "3" for the third argument, "3+8" for its member at byte 8.
  [[nodiscard]] std::string name() const;
  friend bool operator==(const Scalar&, const Scalar&) = default;
};

/// A kernel's parameters, as its IR shows them.
struct Parameters {
  std::vector<std::uint64_t> sizes{};
  std::vector<Scalar> scalars{}; ///< Those that it reads, in order.
  std::string code{};            ///< A short digest of its IR, for the tuner's record. Override files store it.
  std::string obstacle{};        ///< Why it can have no variants; empty if it can.
};

struct BakedScalar : Scalar {
  std::uint64_t bits = 0;

  friend bool operator==(const BakedScalar&, const BakedScalar&) = default;
};

/// What the assembler is advised of. None changes a result.
enum class Hint { none, no_unroll, spill_to_shared, prefetch, streaming_stores };
inline constexpr std::array<std::string_view, 5> hint_names{"none", "no_unroll", "spill_to_shared", "prefetch",
                                                            "streaming_stores"};

using Extents = std::array<std::uint32_t, 3>;

struct Variant {
  // A launch has to have all three.
  Extents threads{1, 1, 1};
  Extents grid{}; ///< 0 for any.
  std::vector<BakedScalar> arguments{};
  bool bakes = true; ///< If not, the grid and the arguments only select it.
  // 0 leaves these as they were built.
  int min_blocks = 0;
  int max_registers = 0;
  Hint hint = Hint::none;

  [[nodiscard]] int block_size() const { return static_cast<int>(threads[0] * threads[1] * threads[2]); }
  /// `has_bits` tells whether the launch has a `BakedScalar`'s value.
  [[nodiscard]] bool serves(const Extents& block, const Extents& blocks, std::uint64_t shared_bytes,
                            const auto& has_bits) const {
    return block == threads && (grid[0] == 0 || blocks == grid) &&
           (hint != Hint::spill_to_shared || shared_bytes == 0) && std::ranges::all_of(arguments, has_bits);
  }
  /// As an override file has it, on one line.
  [[nodiscard]] std::string json() const;
  friend bool operator==(const Variant&, const Variant&) = default;
};

inline constexpr std::size_t most_variants = 64;

void fields(auto& io, BakedScalar& s) { io(s.parameter, s.offset, s.bytes, s.is_float, s.bits); }
void fields(auto& io, Variant& v) {
  io(v.threads[0], v.threads[1], v.threads[2], v.grid[0], v.grid[1], v.grid[2], v.arguments, v.bakes, v.min_blocks,
     v.max_registers, v.hint);
}

} // namespace kiln::params
