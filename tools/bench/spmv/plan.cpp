#include "tools/bench/spmv/plan.hpp"

#include "tools/bench/harness/stopwatch.hpp"
#include "tools/bench/matrix/parallel.hpp"

#include <bit>
#include <cmath>

namespace kiln::bench {
namespace {

constexpr int most_lanes = 32;

bool repeats_row_above(const Csr& matrix, int row) {
  if (row == 0 || matrix.length(row) != matrix.length(row - 1)) return false;
  const auto own = matrix.indices.begin() + matrix.offsets[row];
  return std::equal(own - matrix.length(row), own, own, [](int above, int column) { return above + 1 == column; });
}

bool is_structured(const Analysis& analysis) { return analysis.repeating >= 0.5; }

int at_least_one(double value) { return std::max(1, static_cast<int>(std::ceil(value))); }

int power_of_two_lanes(double wanted) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(at_least_one(wanted), most_lanes))));
}

} // namespace

Analysis analyse(const Csr& matrix) {
  const Stopwatch watch;
  Analysis analysis{.lengths = row_statistics(matrix), .shifts = std::vector<unsigned char>(matrix.rows)};
  std::vector<unsigned char>& shifts = analysis.shifts;
  for_each_row(matrix.rows, [&](int row) { shifts[row] = repeats_row_above(matrix, row) ? 1 : 0; });
  int repeating = 0;
  for (int row = 1; row < matrix.rows; ++row) {
    if (shifts[row] != 0) shifts[row] = static_cast<unsigned char>(shifts[row - 1] + 1); // 256 starts a new run.
    if (shifts[row] != 0) repeating += matrix.length(row);
  }
  analysis.repeating = static_cast<double>(repeating) / std::max(matrix.nonzeros(), 1);
  analysis.milliseconds = watch.milliseconds();
  return analysis;
}

std::string choose_method(const Csr& matrix, const Analysis& analysis, Backend backend) {
  // On the CPU, each barrier and shuffle switches between fibers.
  if (backend == Backend::cpu) return "rows";
  constexpr int long_row = 1024;
  constexpr int rows_to_fill_a_gpu = 4096;
  const RowStatistics& lengths = analysis.lengths;
  const bool outliers = lengths.longest > 16 * lengths.mean || matrix.rows < rows_to_fill_a_gpu;
  if (lengths.deviation > 2 * lengths.mean || (lengths.longest > long_row && outliers)) return "balanced";
  return is_structured(analysis) || lengths.mean > 4 * most_lanes ? "rows" : "staged";
}

void derive_settings(Settings& settings, const Analysis& analysis) {
  // Four or five loads a lane keep enough in flight, and most rows then take one pass.
  constexpr double loads_a_lane = 5;
  constexpr int most_unroll = 8;
  const RowStatistics& lengths = analysis.lengths;
  const double typical = lengths.mean + (is_structured(analysis) ? 0 : lengths.deviation / 2);
  const int lanes = settings.target().backend() == Backend::cpu ? 1 : power_of_two_lanes(typical / loads_a_lane);
  settings.set("rows.lanes", lanes);
  settings.set("rows.unroll", std::min(at_least_one(typical / lanes), most_unroll));
  settings.set("rows.share_patterns", is_structured(analysis));
  settings.set("staged.lanes", lanes);
  settings.set("staged.row_length", at_least_one(typical));
  settings.set("empty_rows", lengths.empty > 0);
}

Tiling tile(const Csr& matrix, int tile_size, bool with_order) {
  const int tiles = (matrix.nonzeros() + tile_size - 1) / tile_size;
  const int words = tile_size / 32;
  Tiling tiling{.ends = std::vector<unsigned>(static_cast<std::size_t>(tiles) * words)};
  for (int row = 0; row < matrix.rows; ++row) {
    const int last = matrix.offsets[row + 1] - 1;
    if (matrix.length(row) > 0) tiling.ends[last / 32] |= 1U << last % 32;
  }
  int rank = 0;
  for (std::size_t word = 0; word < tiling.ends.size(); ++word) {
    if (word % words == 0) tiling.ranks.push_back(rank);
    rank += std::popcount(tiling.ends[word]);
  }
  if (with_order) {
    tiling.order.resize(matrix.rows);
    for (int row = 0, filled = 0, empty = rank; row < matrix.rows; ++row)
      tiling.order[matrix.length(row) > 0 ? filled++ : empty++] = row;
  }
  return tiling;
}

} // namespace kiln::bench
