#pragma once

#include "tools/bench/matrix/csr.hpp"

#include <kiln/settings.hpp>

// What the host works out about a matrix before the first product. None of it depends on the values.
namespace kiln::bench {

struct Analysis {
  RowStatistics lengths{};
  /// For each row, how many rows before it have its pattern, one column further left each; at most 255.
  std::vector<unsigned char> shifts{};
  /// The share of the nonzeros in rows with a shift.
  double repeating = 0;
  double milliseconds = 0;
};

[[nodiscard]] Analysis analyse(const Csr& matrix);

/// The kernel that suits the matrix: "rows", "staged" or "balanced".
[[nodiscard]] std::string choose_method(const Csr& matrix, const Analysis& analysis, Backend backend);

/// Sets the lanes, unrolling and so on of every kernel.
void derive_settings(Settings& settings, const Analysis& analysis);

/// The tables of kernels/spmv/balanced.cu.
struct Tiling {
  std::vector<unsigned> ends{};
  std::vector<int> ranks{};
  std::vector<int> order{};
};

[[nodiscard]] Tiling tile(const Csr& matrix, int tile_size, bool with_order);

} // namespace kiln::bench
