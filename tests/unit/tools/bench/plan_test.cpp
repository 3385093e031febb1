#include "tools/bench/spmv/plan.hpp"

#include "tests/support/support.hpp"
#include "tools/bench/matrix/generate.hpp"

#include <numeric>

namespace kiln::testing {
namespace {

using bench::Csr;
using bench::generate_matrix;

Csr with_rows(const std::vector<std::vector<int>>& rows) {
  Csr matrix{.rows = static_cast<int>(rows.size()), .columns = 1000};
  for (const auto& row : rows) {
    matrix.indices.insert(matrix.indices.end(), row.begin(), row.end());
    matrix.offsets.push_back(static_cast<int>(matrix.indices.size()));
  }
  matrix.values.resize(matrix.indices.size(), 1);
  return matrix;
}

std::vector<int> columns_of(const Csr& matrix, int row) {
  return {matrix.indices.begin() + matrix.offsets[row], matrix.indices.begin() + matrix.offsets[row + 1]};
}

TEST(Generators, GiveValidRepeatableMatricesOfAboutTheSizeAskedFor) {
  for (const std::string& kind : bench::generator_names())
    for (const int nonzeros : {1, 40, 100'000}) {
      const Csr matrix = generate_matrix(kind, nonzeros);
      EXPECT_NEAR(matrix.nonzeros(), nonzeros, 0.25 * nonzeros + 40) << kind;
      EXPECT_EQ(matrix.indices, generate_matrix(kind, nonzeros).indices) << kind;
      EXPECT_EQ(std::ranges::count(matrix.values, 0.0), 0) << kind;
      for (int row = 0; row < matrix.rows; ++row) {
        auto columns = columns_of(matrix, row);
        columns.insert(columns.begin(), -1);
        columns.push_back(matrix.columns);
        ASSERT_EQ(std::ranges::adjacent_find(columns, std::greater_equal{}), columns.end()) << kind << " row " << row;
      }
    }
}

TEST(Generators, HaveTheirShapes) {
  EXPECT_THAT(columns_of(generate_matrix("stencil7", 7 * 27), 13), ElementsAre(4, 10, 12, 13, 14, 16, 22));
  const Csr cube = generate_matrix("stencil27", 27 * 27);
  EXPECT_EQ(cube.length(13), 27);
  EXPECT_THAT(columns_of(cube, 0), ElementsAre(0, 1, 3, 4, 9, 10, 12, 13));
  EXPECT_THAT(columns_of(generate_matrix("banded", 3300), 50), AllOf(SizeIs(33), ::testing::Contains(34)));
  EXPECT_LE(row_statistics(generate_matrix("random", 100'000)).longest, 32);
  EXPECT_GT(row_statistics(generate_matrix("powerlaw", 100'000)).longest, 1600);
}

TEST(Generators, RefuseSizesThatTheIndicesCannotHold) {
  EXPECT_THROW((void)generate_matrix("banded", 0), InputError);
  EXPECT_THROW((void)generate_matrix("banded", 3'000'000'000), InputError);
}

TEST(SpmvPlan, FindsRowsThatRepeatThePatternAbove) {
  const auto analysis = bench::analyse(with_rows({{0, 5}, {1, 6}, {2, 7}, {3, 9}, {4, 10}, {5}, {5}}));
  EXPECT_THAT(analysis.shifts, ElementsAre(0, 1, 2, 0, 1, 0, 0));
  EXPECT_EQ(analysis.repeating, 0.5);
}

TEST(SpmvPlan, StartsANewRunWhereAShiftWouldNotFitAByte) {
  std::vector<std::vector<int>> diagonal(300);
  for (int row = 0; row < 300; ++row) diagonal[row] = {row};
  const auto shifts = bench::analyse(with_rows(diagonal)).shifts;
  EXPECT_THAT(std::span(shifts).subspan(254, 4), ElementsAre(254, 255, 0, 1));
}

TEST(SpmvPlan, TilesMarkRowEndsAndListEmptyRowsLast) {
  std::vector<int> long_row(70);
  std::iota(long_row.begin(), long_row.end(), 0);
  const auto tiling = bench::tile(with_rows({{}, {1, 2}, long_row, {}, {3}}), 32, true);
  EXPECT_THAT(tiling.ends, ElementsAre(0b10U, 0U, 0b1'1000'0000U));
  EXPECT_THAT(tiling.ranks, ElementsAre(0, 1, 1));
  EXPECT_THAT(tiling.order, ElementsAre(1, 2, 4, 0, 3));
}

TEST(SpmvPlan, PicksTheKernelAndItsShapeFromTheRows) {
  const Program program = Program::from_file(source_path("params/spmv.json"));
  const std::vector<std::tuple<std::string, std::string, int>> cases{{"stencil7", "rows", 2},
                                                                     {"stencil27", "rows", 8},
                                                                     {"banded", "rows", 8},
                                                                     {"random", "staged", 4},
                                                                     {"powerlaw", "balanced", 16}};
  for (const auto& [kind, method, lanes] : cases) {
    const Csr matrix = generate_matrix(kind, 100'000);
    const auto analysis = bench::analyse(matrix);
    EXPECT_EQ(choose_method(matrix, analysis, Backend::cuda), method) << kind;
    Settings settings(program, Target("sm_90"));
    derive_settings(settings, analysis);
    settings.check();
    EXPECT_EQ(settings.value<int>("rows.lanes"), lanes) << kind;
    EXPECT_EQ(settings.value<bool>("rows.share_patterns"), method == "rows") << kind;
  }
}

} // namespace
} // namespace kiln::testing
