#include "src/support/text.hpp"
#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

using nlohmann::json;

/// `words` are split at spaces; paths go in `more`.
Ran bench_run(const std::string& words, const std::vector<std::string>& more = {}) {
  std::vector<std::string> arguments{"kiln", "bench"};
  for (const std::string_view word : split(words, ' ')) arguments.emplace_back(word);
  arguments.insert(arguments.end(), more.begin(), more.end());
  return run(arguments);
}

json bench_json(const std::string& words, const std::vector<std::string>& more = {}) {
  const Ran ran = bench_run(words + " --json --repeats 2 --warmup 0", more);
  EXPECT_EQ(ran.code, 0) << ran.err;
  return json::parse(ran.out);
}

/// A copy of a benchmark's program with a fault in one source. Gives its defaults file.
std::string with_fault(const Scratch& scratch, const std::string& program, const std::string& source,
                       const std::string& right, const std::string& wrong) {
  for (const auto& file : std::filesystem::directory_iterator(source_path("kernels/" + program))) {
    const std::string text = read_file(file.path()).value();
    const std::string name = file.path().filename();
    EXPECT_TRUE(name != source || text.find(right) != std::string::npos) << right;
    scratch.write("kernels/" + program + "/" + name, name == source ? replace_all(text, right, wrong) : text);
  }
  return scratch.write("params/faulty.json", read_file(source_path("params/" + program + ".json")).value());
}

/// Not square, with empty rows at both ends, rows that end on a tile's edge or span several, and a band.
std::string awkward_matrix() {
  std::vector<int> lengths{0, 0, 512, 1, 0, 2500, 31, 32, 33, 0, 0, 64, 700};
  lengths.resize(lengths.size() + 300, 3);
  lengths.resize(lengths.size() + 70, 0);
  std::string entries;
  int count = 0;
  for (int row = 1; const int length : lengths) {
    for (int k = 0; k < length; ++k)
      entries += std::to_string(row) + " " + std::to_string(row + k) + " " + std::to_string(++count % 7 + 1) + "\n";
    ++row;
  }
  return "%%MatrixMarket matrix coordinate integer general\n383 3000 " + std::to_string(count) + "\n" + entries;
}

void expect_all_correct(const json& results, std::size_t least) {
  EXPECT_GE(results.size(), least);
  for (const json& result : results) EXPECT_EQ(result.at("correct"), true) << result;
}

class BenchOn : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    if (GetParam() == "native" && !why_no_device(Backend::hip).empty()) {
      KILN_NEEDS_DEVICE(Backend::cuda);
    }
  }
  static std::string target() { return " --target " + GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(, BenchOn, ::testing::Values("cpu", "cpu:warp64", "native"),
                         [](const auto& test) { return replace_all(test.param, ":", "_"); });

TEST_P(BenchOn, EveryMethodIsRightOnAwkwardAndGeneratedMatrices) {
  const Scratch scratch;
  // With every derived value fixed, one compile serves all the matrices.
  const auto config = scratch.write("fixed.json", R"({"set": {"empty_rows": true,
    "rows": {"lanes": 4, "unroll": 3, "share_patterns": true}, "staged": {"lanes": 2, "row_length": 9}}})");
  const json report =
      bench_json("spmv --method all --generate all --nonzeros 9000 --alpha 1.25 --beta -0.5 --precision " +
                     std::string(GetParam() == "cpu:warp64" ? "float" : "double") + target(),
                 {"--config", config, "--matrix", scratch.write("awkward.mtx", awkward_matrix()), "--matrix",
                  scratch.write("zero.mtx", "%%MatrixMarket matrix coordinate real general\n3 2 0\n")});
  ASSERT_THAT(report.at("matrices"), SizeIs(7));
  for (const json& matrix : report.at("matrices")) {
    expect_all_correct(matrix.at("results"), 3);
    for (const json& result : matrix.at("results"))
      if (result.at("name") == "kiln rows") {
        EXPECT_EQ(result.at("values").at("lanes"), 4) << "an override wins over what is derived";
      }
  }
}

TEST_P(BenchOn, MemoryIsRightInEveryMode) {
  // Between them the two CPU targets cover each element and each order.
  const std::map<std::string, std::pair<std::string, std::size_t>> variants{
      {"cpu", {"--element 1,16 --order random --blocks 3", 2}},
      {"cpu:warp64", {"--element 4,8", 2}},
      {"native", {"--element all --order all", 8}}};
  const auto& [flags, count] = variants.at(GetParam());
  const json report =
      bench_json("memory --mode all --streams 2 --chunks 256:33024,64K:256,128K:20K " + flags + target());
  EXPECT_THAT(report.at("results"), SizeIs(count * 9 + 2));
  expect_all_correct(report.at("results"), 1);
  for (const json& result : report.at("results")) {
    EXPECT_GT(result.at("gb_per_s"), 0);
    ASSERT_THAT(result.at("chunks"), SizeIs(3));
    EXPECT_EQ(result.at("chunks")[2].at("start"), 128 * 1024);
    EXPECT_EQ(result.at("chunks")[2].at("gb_per_s").is_null(), result.at("mode") == "single");
  }
  EXPECT_THAT(report.at("notes").dump(), HasSubstr("cache"));
}

TEST(BenchSpmv, ReportsAFilesFactsAndItsRates) {
  const Scratch scratch;
  const auto file = scratch.write("m.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 1 -2\n3 1 1.5\n");
  const json report = bench_json("spmv --target cpu --set real=float", {"--matrix", file});
  EXPECT_EQ(report.at("precision"), "float");
  EXPECT_EQ(report.at("rows"), 3);
  EXPECT_EQ(report.at("columns"), 3);
  EXPECT_EQ(report.at("nonzeros"), 3);
  EXPECT_EQ(report.at("abs_sum"), 5.0);
  EXPECT_EQ(report.at("matrices").at(0).at("results"), report.at("results"));
  const json& own = report.at("results").at(0);
  EXPECT_EQ(own.at("baseline"), false);
  const double ms = own.at("ms");
  EXPECT_LE(own.at("ms_min"), ms);
  EXPECT_GE(own.at("ms_max"), ms);
  EXPECT_DOUBLE_EQ(own.at("gflops"), 6 / ms / 1e6);
  EXPECT_DOUBLE_EQ(own.at("gb_per_s"), (3 * 8 + 4 * 4 + 6 * 4) / ms / 1e6);
  KILN_SKIP_IF(report.at("notes").dump().find("without Eigen") == std::string::npos ? "" : "built without Eigen");
  EXPECT_EQ(report.at("results").at(1).at("name"), "Eigen");
  EXPECT_DOUBLE_EQ(report.at("speedup"), report.at("results").at(1).at("ms").get<double>() / ms);
}

TEST(BenchSpmv, RunsBesideBothOfCusparsesAlgorithms) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  const json report = bench_json("spmv --generate all --method all --nonzeros 300k --precision float");
  const std::string notes = report.at("matrices").at(0).at("notes").dump();
  KILN_SKIP_IF(notes.find("no baseline") == std::string::npos ? "" : notes);
  for (const json& matrix : report.at("matrices")) {
    expect_all_correct(matrix.at("results"), 5);
    EXPECT_EQ(matrix.at("results").back().at("name"), "cuSPARSE ALG2");
  }
  EXPECT_LE(report.at("lowest_speedup"), report.at("speedup"));
}

TEST(BenchSpmv, ExitsWithOneIfTheKernelIgnoresBeta) {
  const Scratch scratch;
  const Ran ran = bench_run("spmv --target cpu --generate banded --nonzeros 3300 --repeats 1 --program",
                            {with_fault(scratch, "spmv", "common.hpp", " + beta * *y", "")});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, HasSubstr("WRONG"));
  EXPECT_THAT(ran.out, Not(HasSubstr("times the speed")));
  EXPECT_THAT(ran.err, HasSubstr("kiln rows is wrong in 100 of the 100 rows of banded, first in row 1"));
}

TEST(BenchSpmv, TunesAndThenMeasures) {
  const Ran ran =
      bench_run("spmv --target cpu --generate banded --nonzeros 3300 --repeats 1 --tune --tune-budget 2 --json");
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("2 evaluations"));
  expect_all_correct(json::parse(ran.out).at("results"), 1);
}

TEST(BenchMemory, TunesAndThenMeasures) {
  const Ran ran = bench_run("memory --target cpu --size 64K --test read --repeats 1 --tune --tune-budget 2 --json");
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("2 evaluations"));
  expect_all_correct(json::parse(ran.out).at("results"), 1);
}

TEST(BenchMemory, ExitsWithOneAndNamesTheChunkIfOneElementIsMissed) {
  const Scratch scratch;
  // Only the second chunk is too short for a whole tile.
  const std::string program =
      with_fault(scratch, "memory", "traffic.cu", "index < count; index", "index + 1 < count; index");
  const Ran ran = bench_run("memory --target cpu --chunks 0:64K,64K:256 --repeats 1 --json --program",
                            {program, "--csv", scratch / "r.csv", "--html", scratch / "r.html"});
  EXPECT_EQ(ran.code, 1);
  const json report = json::parse(ran.out);
  ASSERT_THAT(report.at("results"), SizeIs(4));
  for (const json& result : report.at("results")) {
    EXPECT_EQ(result.at("chunks")[0].at("correct"), true) << result;
    EXPECT_EQ(result.at("chunks")[1].at("correct"), result.at("test") == "memcpy") << result;
  }
  EXPECT_THAT(ran.err, AllOf(HasSubstr("error: chunk 1 at 64 KiB (write"), HasSubstr("4 of 64 words are wrong"),
                             HasSubstr("the checksum is")));

  const std::string csv = scratch.read("r.csv");
  const auto lines = split(trim(csv), '\n');
  ASSERT_THAT(lines, SizeIs(1 + 4 * 3));
  for (const std::string_view line : lines) EXPECT_THAT(split(line, ','), SizeIs(15)) << line;
  EXPECT_THAT(std::string(lines[5]),
              AllOf(StartsWith("read,sequential,linear,16,,1,65536,256,"), ::testing::EndsWith(",false")));
  EXPECT_THAT(scratch.read("r.html"), AllOf(HasSubstr("<title>chunk 1, 256 B at 64 KiB"),
                                            HasSubstr(R"(<rect class="bad")"), HasSubstr(R"(<rect class="s1")")));
}

TEST(BenchCommand, RefusesBadInputWithExitCodeTwo) {
  const Scratch scratch;
  const std::string huge =
      scratch.write("huge.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1e300\n");
  const std::vector<std::tuple<std::string, std::vector<std::string>, std::string>> cases{
      {"memory --size 900T", {}, "900 TiB of memory were asked for"},
      {"memory --test raed", {}, "did you mean 'read'"},
      {"memory --element 2", {}, "--element takes 1, 4, 8, 16"},
      {"memory --repeats 0", {}, "--repeats"},
      {"memory --time-limit 0", {}, "above 0"},
      {"memory", {"--cache", ""}, "--cache: needs a value"},
      {"memory", {"--cache", "--json"}, "--cache: needs a value"},
      {"memory --set copy.thread=64", {}, "copy.thread"},
      {"spmv --generate stencil9", {}, "stencil7"},
      {"spmv --set rows.lanes=3", {}, "rows.lanes"},
      {"spmv --alpha nan", {}, "finite"},
      {"spmv --tune-out t.json", {}, "one matrix"},
      {"spmv --matrix /no/such.mtx", {}, "cannot read the matrix"},
      {"spmv --precision float", {"--matrix", huge}, "overflows a float"}};
  for (const auto& [words, more, message] : cases) {
    const Ran ran = bench_run(words + " --target cpu", more);
    EXPECT_EQ(ran.code, 2) << words;
    EXPECT_THAT(ran.err, HasSubstr(message));
    EXPECT_THAT(ran.out, IsEmpty());
  }
}

} // namespace
} // namespace kiln::testing
