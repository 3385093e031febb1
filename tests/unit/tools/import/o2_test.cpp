#include "src/json/encoding.hpp"
#include "src/support/text.hpp"
#include "tests/unit/src/params/fixture.hpp"
#include "tools/import/o2.hpp"

namespace kiln::testing {
namespace {

std::filesystem::path table_path(const std::string& name) {
  return source_path("tests/unit/tools/import/tables/" + name);
}

o2::Imported imported(std::string_view table) { return o2::import_table(table, "t.csv", "o2"); }

std::string csv_table() { return read_file(table_path("table.csv")).value(); }

void expect_every_cell_kept(const std::vector<std::string>& tables) {
  KILN_SKIP_IF(find_program("python3").empty() ? "python3 is not installed" : "");
  std::vector<std::string> command{"python3", source_path("tests/unit/tools/import/compare_cells.py"),
                                   find_program("kiln")};
  command.insert(command.end(), tables.begin(), tables.end());
  const Ran ran = run(command);
  EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("values compared, 0 differ"));
}

TEST(ImportO2, ExplainGivesEveryCellOfEveryKeptColumn) { expect_every_cell_kept({table_path("table.csv")}); }

TEST(ImportO2, ExplainGivesEveryCellOfO2sOwnTables) {
  const std::optional<std::string> names = environment("KILN_O2_TABLES");
  KILN_SKIP_IF(names ? "" : "O2's tables are under the GPL; name copies in KILN_O2_TABLES, separated by colons");
  const std::vector<std::string_view> tables = split(*names, ':');
  expect_every_cell_kept({tables.begin(), tables.end()});
}

TEST(ImportO2, ReferencesStayReferencesAndGroupsBecomeConstants) {
  const Program program = Program::from_text(imported(csv_table()).defaults, "o2.json");
  EXPECT_THAT(program.kernels(), ElementsAre("DemoSeed", "DemoFit", "DemoWide", "DemoUnpack", "DemoClear", "DemoRefit",
                                             "DemoPack_small", "DemoNet_first", "DemoScan", "DemoRare"));
  Settings settings(program, Target("sm_80"));
  settings.apply_text(R"({"set": {"DemoSeed": {"threads": 64, "min_blocks": 7}, "DEMO_PACK": 96, "DemoNet": 32,
                                  "SCAN_SIZE": 160, "THREAD_COUNT_DEFAULT": 192}})");
  const std::pair<const char*, int> followers[] = {{"DemoRefit.threads", 64},      {"DemoRefit.min_blocks", 7},
                                                   {"DemoPack_small.threads", 96}, {"DemoNet_first.threads", 32},
                                                   {"DemoScan.threads", 160},      {"DemoClear.threads", 192}};
  for (const auto& [name, value] : followers) EXPECT_EQ(settings.value<int>(name), value) << name;
  EXPECT_EQ(settings.parameter("HIT_TYPE").type, "type");
  EXPECT_THAT(settings.parameter("HIT_TYPE").values,
              ::testing::UnorderedElementsAre(Value("half"), Value("float"), Value("uint16_t")));
}

TEST(ImportO2, ReportsEachChangeOnStandardError) {
  const Ran ran = run({"kiln", "import", "o2", "table.csv", "--name", "alice"}, {}, table_path(""));
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_EQ(Program::from_text(ran.out, "out.json").name(), "alice");
  for (const char* notice :
       {"table.csv:1:51: notice: the column 'METAL' is left out", "WARP_SIZE becomes warp_size",
        "table.csv:8:15: notice: DemoSeed on sm_86: min_blocks = 4 is dropped", "DemoWide on sm_75: min_blocks = 2",
        "DemoFit on gfx906: a thread count of 0 is ignored", "DemoScan on cpu: a thread count of 0",
        "DEMO_PACK is a group", "DemoRare has no default thread count", "ONLY_AMD has no default"})
    EXPECT_THAT(ran.err, HasSubstr(notice));
  EXPECT_THAT(ran.err, Not(HasSubstr("DemoSeed on sm_80")));
}

TEST(ImportO2, GivesOneResultHoweverTheTableIsSaved) {
  const std::string plain = csv_table();
  const auto separated_by = [&](const std::string& separator) {
    return replace_all(replace_all(plain, ",", separator), separator + " ", ", ");
  };
  for (const std::string& bytes :
       {read_file(table_path("table.json")).value(), "\xEF\xBB\xBF" + plain, replace_all(plain, "\n", "\r\n"),
        encode_text(separated_by("\t"), {Encoding::Form::utf16_little, true}), "sep=;\n" + separated_by(";"),
        replace_all(separated_by(";"), ";256;", ";256,0;"),
        "Tuning \"2026, draft\n\n" + replace_all(plain, "\n", "\n\n"), "," + replace_all(plain, "\n", ",\n,"),
        replace_all(plain, ",256,", ", 256.0 ,"), replace_all(plain, "AMPERE", "Ampere"),
        replace_all(plain, "PAR:", "Par: the constants"), replace_all(plain, R"(""")", ""),
        replace_all(plain, "default_cpu", "Default CPU"), replace_all(plain, "\n", ",see [1\n"),
        "# comment\n" + plain + "Exported on Monday\n"})
    EXPECT_EQ(imported(bytes).defaults, imported(plain).defaults) << bytes;
}

TEST(ImportO2, ABadTableGetsItsPlaceAndCause) {
  const std::pair<const char*, const char*> cases[] = {{"K,[256, 2]", "half of a list"},
                                                       {R"(K,"1,024")", "ambiguous"},
                                                       {R"(K,"[256, 2])", "no closing quote"},
                                                       {"K,256,1,2", "under no column"},
                                                       {"K,2.5", "not a whole number"},
                                                       {"K,-1", "not a whole number"},
                                                       {"K,2048", "a block holds 1024"},
                                                       {R"(K,"[1, 2, 3, 4]")", "at most"},
                                                       {"K,GPUCA_LB_K", "cycle"},
                                                       {"K,GPUCA_LB_L", "did you mean 'GPUCA_LB_K'?"},
                                                       {"a b,1", "cannot name a row"},
                                                       {"threads,1", "cannot name a kernel"},
                                                       {"K,1\nK,2", "duplicate row"},
                                                       {"PAR:\nT,float,3", "mixes numbers and type names"},
                                                       {"PAR:\nT,a{}", "neither an int"},
                                                       {",1", "no name"},
                                                       {"MORE:", "unknown part"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { return imported(std::string("Architecture,default,VEGA\nLB:\n") + one.first); }),
                AllOf(::testing::ContainsRegex("^t.csv:[34]:"), HasSubstr(one.second)));
  EXPECT_THAT(refusal([] { return imported("a,b\n1,2\n"); }), HasSubstr("not O2's table"));
  EXPECT_THAT(refusal([] { return imported(R"({"name": "p"})"); }), HasSubstr("has CORE, LB and PAR"));
  EXPECT_THAT(refusal([] { return imported("Architecture,default\nKORE\nN,1"); }), HasSubstr("t.csv:2:1: note:"));
  EXPECT_EQ(run({"kiln", "import", "o2", "/no/such.csv"}).code, 2);
}

TEST(ImportO2, ATableIsRefusedPastTheStatedLimits) {
  std::string rows = "Architecture,default\nPAR:\n";
  for (int row = 0; row <= 2000; ++row) rows += "P" + std::to_string(row) + ",1\n";
  EXPECT_THAT(refusal([&] { return imported(rows); }), HasSubstr("limit of 2000 rows"));
  EXPECT_THAT(refusal([] { return imported(std::string((1U << 20U) + 1, '\n')); }), HasSubstr("limit of 1 MiB"));
}

} // namespace
} // namespace kiln::testing
