#include "tools/bench/matrix/generate.hpp"

#include "src/support/text.hpp"
#include "tools/bench/matrix/parallel.hpp"
#include "tools/bench/matrix/random.hpp"

#include <kiln/error.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace kiln::bench {
namespace {

enum Purpose { for_lengths, for_columns, for_values, for_labels };

constexpr int mean_random_length = 16;

/// `length(row)` counts a row's entries, and `fill(row, columns)` writes them in ascending order.
template <class Length, class Fill> Csr assemble(int rows, const Length& length, const Fill& fill) {
  Csr matrix{.rows = rows, .columns = rows, .offsets = std::vector<int>(rows + 1)};
  for_each_row(rows, [&](int row) { matrix.offsets[row + 1] = length(row); });
  std::partial_sum(matrix.offsets.begin(), matrix.offsets.end(), matrix.offsets.begin());
  matrix.indices.resize(matrix.nonzeros());
  matrix.values.resize(matrix.nonzeros());
  for_each_row(rows, [&](int row) {
    fill(row, std::span(matrix.indices).subspan(matrix.offsets[row], matrix.length(row)));
    Random random(for_values, row);
    for (int at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) matrix.values[at] = random.value();
  });
  return matrix;
}

/// Each point of a cube, joined to the neighbours that differ from it along at most `axes` axes.
Csr stencil(int nonzeros, int points, int axes) {
  const int side = std::max(1, static_cast<int>(std::lround(std::cbrt(static_cast<double>(nonzeros) / points))));
  const auto visit = [=](int row, const auto& take) {
    const int x = row % side;
    const int y = row / side % side;
    const int z = row / side / side;
    for (int k = std::max(z - 1, 0); k <= std::min(z + 1, side - 1); ++k)
      for (int j = std::max(y - 1, 0); j <= std::min(y + 1, side - 1); ++j)
        for (int i = std::max(x - 1, 0); i <= std::min(x + 1, side - 1); ++i)
          if (std::abs(i - x) + std::abs(j - y) + std::abs(k - z) <= axes) take((k * side + j) * side + i);
  };
  return assemble(
      side * side * side,
      [&](int row) {
        int count = 0;
        visit(row, [&](int) { ++count; });
        return count;
      },
      [&](int row, std::span<int> columns) {
        auto next = columns.begin();
        visit(row, [&](int column) { *next++ = column; });
      });
}

Csr banded(int nonzeros) {
  constexpr int reach = 16;
  const int rows = std::max(1, nonzeros / (2 * reach + 1));
  return assemble(
      rows, [=](int row) { return std::min(row + reach, rows - 1) - std::max(row - reach, 0) + 1; },
      [](int row, std::span<int> columns) { std::iota(columns.begin(), columns.end(), std::max(row - reach, 0)); });
}

Csr uniform_random(int nonzeros) {
  const int rows = std::max(1, nonzeros / mean_random_length);
  return assemble(
      rows,
      [=](int row) {
        return std::min(rows, std::popcount(Random(for_lengths, row).bits() >> (64U - 2 * mean_random_length)));
      },
      [=](int row, std::span<int> columns) {
        Random random(for_columns, row);
        for (auto next = columns.begin(); next != columns.end();) {
          *next = static_cast<int>(random.fraction() * rows);
          if (std::find(columns.begin(), next, *next) == next) ++next;
        }
        std::ranges::sort(columns);
      });
}

/// A scale-free graph: the vertex of rank k has a share ~ k^-0.8 of the entries, in its row and in its column.
/// Ranks are dealt to the vertices at random, so neighbouring rows and columns have nothing in common.
Csr power_law(int nonzeros) {
  constexpr int power = 5; // The share of all ranks below k grows as the fifth root of k.
  const int rows = std::max(1, nonzeros / mean_random_length);
  std::vector<int> vertex(rows);
  std::iota(vertex.begin(), vertex.end(), 0);
  Random labels(for_labels, 0);
  for (int k = rows - 1; k > 0; --k) std::swap(vertex[k], vertex[labels.bits() % (k + 1)]);
  std::vector<int> rank(rows);
  for (int k = 0; k < rows; ++k) rank[vertex[k]] = k;

  const auto root = [](int k) { return std::pow(k + 1.0, 1.0 / power); };
  const double range = root(rows) - 1;
  const auto length = [&](int row) {
    const double expected = nonzeros * (root(rank[row] + 1) - root(rank[row])) / range;
    return std::min(rows, static_cast<int>(expected + Random(for_lengths, row).fraction()));
  };
  return assemble(rows, length, [&](int row, std::span<int> columns) {
    Random random(for_columns, row);
    const int count = static_cast<int>(columns.size());
    // One draw from each of `count` equal shares gives ascending ranks, which are easy to keep distinct.
    for (int i = 0, previous = -1; i < count; ++i) {
      const double drawn = std::pow(1 + range * (i + random.fraction()) / count, power) - 1;
      previous = std::clamp(static_cast<int>(drawn), previous + 1, rows - count + i);
      columns[i] = vertex[previous];
    }
    std::ranges::sort(columns);
  });
}

struct Generator {
  const char* name;
  Csr (*make)(int nonzeros);
};

constexpr std::array known_generators{Generator{"stencil7", [](int nonzeros) { return stencil(nonzeros, 7, 1); }},
                                      Generator{"stencil27", [](int nonzeros) { return stencil(nonzeros, 27, 3); }},
                                      Generator{"banded", banded}, Generator{"random", uniform_random},
                                      Generator{"powerlaw", power_law}};

} // namespace

std::vector<std::string> generator_names() {
  std::vector<std::string> names(known_generators.size());
  std::ranges::transform(known_generators, names.begin(), &Generator::name);
  return names;
}

Csr generate_matrix(std::string_view kind, std::uint64_t nonzeros) {
  constexpr std::uint64_t most = 2'000'000'000; // A generator may overshoot a little.
  const auto* generator = std::ranges::find(known_generators, kind, &Generator::name);
  if (generator == known_generators.end())
    throw InputError("there is no generator '" + std::string(kind) + "', only " + join(generator_names(), ", "));
  if (nonzeros == 0 || nonzeros > most)
    throw InputError("a generated matrix has 1 to " + std::to_string(most) + " nonzeros, not " +
                     std::to_string(nonzeros));
  const int count = static_cast<int>(nonzeros);
  if (!fits_host_memory(count / 7, count / 7, count))
    throw InputError("a matrix of " + std::to_string(count) + " nonzeros does not fit this machine's memory");
  Csr matrix = generator->make(count);
  matrix.name = kind;
  return matrix;
}

} // namespace kiln::bench
