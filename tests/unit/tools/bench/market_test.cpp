#include "tools/bench/matrix/market.hpp"

#include "src/support/text.hpp"
#include "tests/support/support.hpp"

namespace kiln::testing {
namespace {

using Dense = std::vector<std::vector<double>>;

bench::Csr parse_as(const std::string& kind, const std::string& body) {
  return bench::parse_matrix_market("%%MatrixMarket matrix " + kind + "\n" + body, "m.mtx");
}

Dense dense(const bench::Csr& matrix) {
  Dense rows(matrix.rows, std::vector<double>(matrix.columns));
  for (int row = 0; row < matrix.rows; ++row)
    for (int at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at)
      rows[row].at(matrix.indices[at]) = matrix.values[at];
  return rows;
}

TEST(MatrixMarket, SortsEntriesSumsDuplicatesAndKeepsListedZeros) {
  const auto matrix = parse_as("coordinate real general", "3 4 5\n3 4 1.5\n1 3 2\n1 1 -1\n3 4 0.25\n3 1 0\n");
  EXPECT_THAT(matrix.offsets, ElementsAre(0, 2, 2, 4));
  EXPECT_THAT(matrix.indices, ElementsAre(0, 2, 0, 3));
  EXPECT_THAT(matrix.values, ElementsAre(-1, 2, 0, 1.75));
  EXPECT_EQ(matrix.abs_sum(), 4.75);
}

TEST(MatrixMarket, ExpandsASymmetryFromEitherTriangle) {
  EXPECT_EQ(dense(parse_as("coordinate integer symmetric", "2 2 2\n1 1 4\n2 1 -3")), (Dense{{4, -3}, {-3, 0}}));
  EXPECT_EQ(dense(parse_as("coordinate real symmetric", "2 2 1\n1 2 5")), (Dense{{0, 5}, {5, 0}}));
  EXPECT_EQ(dense(parse_as("coordinate real skew-symmetric", "2 2 1\n2 1 5")), (Dense{{0, -5}, {5, 0}}));
  EXPECT_EQ(dense(parse_as("coordinate pattern symmetric", "2 2 2\n2 1\n2 2")), (Dense{{0, 1}, {1, 1}}));
}

TEST(MatrixMarket, ReadsArraysByColumnAndDropsTheirZeros) {
  const auto matrix = parse_as("array real general", "2 3\n1\n2\n0\n4\n5\n6\n");
  EXPECT_EQ(dense(matrix), (Dense{{1, 0, 5}, {2, 4, 6}}));
  EXPECT_EQ(matrix.nonzeros(), 5);
  EXPECT_EQ(dense(parse_as("array integer symmetric", "3 3\n1\n2\n3\n4\n5\n6")),
            (Dense{{1, 2, 3}, {2, 4, 5}, {3, 5, 6}}));
  EXPECT_EQ(dense(parse_as("array real skew-symmetric", "3 3\n1\n2\n3")), (Dense{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}));
  EXPECT_EQ(dense(parse_as("array real skew-symmetric", "1 1\n")), (Dense{{0}}));
}

TEST(MatrixMarket, ReadsNumbersAsCAndFortranWriteThem) {
  EXPECT_THAT(parse_as("coordinate real general", "1 6 6\n1 1 +1.5\n1 2 7.\n1 3 -.5E+1\n1 4 2.5D-01\n1 5 1e-400\n"
                                                  "+1 06 5e-324")
                  .values,
              ElementsAre(1.5, 7, -5, 0.25, 0, 5e-324));
}

TEST(MatrixMarket, GivesOneMatrixHoweverTheFileWasSaved) {
  const std::string text = "%%MatrixMarket  MATRIX Coordinate\tReal General \n% a handy note\n\n  2 2   2\n\n"
                           "1\t1 3 % the first\n  % between\n 2  1  4\n \n";
  std::string utf16 = "\xff\xfe";
  for (const char c : text) utf16 += {c, '\0'};
  for (const std::string& saved :
       {text, replace_all(text, "\n", "\r\n"), replace_all(text, "\n", "\r"), "\xef\xbb\xbf" + text, "\n" + text, utf16,
        "\xef\xbb\xbf" + text + "% caf\xe9" + std::string(17U << 20U, ' '), text + "\x1a",
        replace_all(text, " ", "\xc2\xa0"), replace_all(text, "hand", "h\xe4nd")})
    EXPECT_EQ(dense(bench::parse_matrix_market(saved, "m.mtx")), (Dense{{3, 0}, {4, 0}})) << saved;
}

TEST(MatrixMarket, SaysWhatIsWrongAndWhere) {
  const std::string real = "coordinate real general";
  const std::vector<std::array<std::string, 4>> cases{
      {"coordinate complex general", "1 1 0", "1:34", "complex matrices are not supported"},
      {"coordinate real", "1 1 0", "1:38", "the symmetry is due"},
      {"cordinate real general", "1 1 0", "1:23", "coordinate or array, not 'cordinate'"},
      {"array pattern general", "1 1", "1:29", "cannot be a pattern"},
      {"coordinate pattern skew-symmetric", "1 1 0", "1:42", "no signs"},
      {real, "% nothing\n", "2", "ends before the line with the matrix's size"},
      {real, "2 2\n", "2:4", "the number of entries is due"},
      {real, "-2 2 0\n", "2:1", "whole number, not '-2'"},
      {real, "0 2 0\n", "2:1", "no rows"},
      {real, "3000000000 2 1\n", "2:1", "3000000000 rows are too many"},
      {real, "2 2 99999999999999999999\n", "2:5", "too large"},
      {"array real general", "100000 100000\n", "2:8", "10000000000 values are too many"},
      {"coordinate real symmetric", "2 3 0\n", "2:3", "must be square"},
      {real, "2 2 2\n1 1 1\n", "3", "ends after 1 of the 2 entries that line 2 announces"},
      {real, "2 2 1\r\n1 1 1\r\n\r\n2 2 1\r\n", "5", "more than the 1 entries"},
      {real, "2 2 1\n0 1 1\n", "3:1", "counts from 1"},
      {real, "2 2 1\n1 3 1\n", "3:3", "the column is 3, but must be 1 to 2"},
      {real, "2 2 1\n1.5 1 1\n", "3:1", "whole number"},
      {real, "2 2 1\n1 1\n", "3:4", "the value is due"},
      {real, "2 2 1\n1 1 1 0\n", "3:7", "unexpected '0'"},
      {real, "2 2 1\n1 1 1,5\n", "3:5", "decimal point"},
      {real, "2 2 1\n1 1 +-1\n", "3:5", "must be a number"},
      {real, "2 2 1\n1 1 nan\n", "3:5", "finite"},
      {real, "2 2 1\n1 1 1e999\n", "3:5", "finite"},
      {real, "2 2 2\n1 1 1e308\n1 1 1e308\n", "4", "more than a double holds"},
      {"array real general", "2 2\n1 2\n3 4\n", "3:3", "one value a line"},
      {"coordinate integer general", "2 2 1\n1 1 1.5\n", "3:5", "fraction"},
      {"coordinate pattern general", "2 2 1\n1 1 7\n", "3:5", "'row column'"},
      {"coordinate real skew-symmetric", "2 2 1\n1 1 7\n", "3:5", "zero diagonal"},
      {"coordinate real symmetric", "2 2 2\n2 1 7\n1 2 7\n", "4", "mirrors the one in line 3"}};
  for (const auto& bad : cases)
    EXPECT_THAT(thrown<InputError>([&] { return parse_as(bad[0], bad[1]); }).what(),
                AllOf(StartsWith("m.mtx:" + bad[2] + ": error: "), HasSubstr(bad[3])));
}

TEST(MatrixMarket, RefusesOtherFiles) {
  const auto error = [](std::string_view bytes) {
    return std::string(thrown<InputError>([&] { return bench::parse_matrix_market(bytes, "m.mtx"); }).what());
  };
  EXPECT_THAT(error(""), StartsWith("m.mtx:1: error: a Matrix Market file starts with"));
  EXPECT_THAT(error("2 2 1\n1 1 1\n"), StartsWith("m.mtx:1: error: a Matrix Market file starts with"));
  EXPECT_THAT(error("\x1f\x8b\x08"), HasSubstr("unpack"));
  EXPECT_THAT(thrown<InputError>([] { return bench::read_matrix_market("/no/such.mtx"); }).what(),
              StartsWith("/no/such.mtx: error: cannot read the matrix: No such file"));
}

TEST(MatrixMarket, CountsMirrorImagesTowardsTheLimit) {
  const std::string text = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 1\n";
  EXPECT_EQ(bench::parse_matrix_market(text, "m.mtx", 4).nonzeros(), 4);
  EXPECT_THROW((void)bench::parse_matrix_market(text, "m.mtx", 3), InputError);
}

} // namespace
} // namespace kiln::testing
