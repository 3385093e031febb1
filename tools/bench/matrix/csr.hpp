#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace kiln::bench {

/// Indices are 32 bits wide. The margin lets a kernel step past the end without overflow.
constexpr std::int64_t max_matrix_extent = std::numeric_limits<int>::max() - (1 << 24);

/// Compressed sparse rows. A row's columns ascend, and none is there twice.
struct Csr {
  std::string name{};
  int rows = 0;
  int columns = 0;
  std::vector<int> offsets{0};
  std::vector<int> indices{};
  std::vector<double> values{};

  [[nodiscard]] int nonzeros() const { return offsets.back(); }
  [[nodiscard]] int length(int row) const { return offsets[row + 1] - offsets[row]; }
  [[nodiscard]] double abs_sum() const;
};

struct RowStatistics {
  int shortest = 0;
  int longest = 0;
  int empty = 0;
  double mean = 0;
  double deviation = 0;
};

[[nodiscard]] RowStatistics row_statistics(const Csr& matrix);

[[nodiscard]] std::int64_t host_memory_bytes();
/// Whether this machine's memory holds a benchmark on such a matrix, with its vectors and copies.
[[nodiscard]] bool fits_host_memory(std::int64_t rows, std::int64_t columns, std::int64_t nonzeros);

} // namespace kiln::bench
