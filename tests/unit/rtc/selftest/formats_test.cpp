#include "src/support/text.hpp"
#include "tests/unit/rtc/selftest/project.hpp"

#include <nlohmann/json.hpp>

namespace kiln::selftest {
namespace {

using nlohmann::json;

// Markup for each format, a terminal's escape, a byte that is not UTF-8, and a letter that is.
const std::string awkward = "<b>\"x\" & 'y'</b> ]]> 100%0A [a](1) \xc3\xa9 \x1b[2J\xff\n::error::next";

Report awkward_report() {
  const KernelResult kernel{.name = awkward, .status = Status::built, .occupancy = 0.5, .limited_by = "registers"};
  return {.program = awkward,
          .file = awkward,
          .targets = {{.name = awkward,
                       .compiler = awkward,
                       .kernels = {kernel, {"idle", Status::skipped}},
                       .device = awkward}},
          .findings = {{.rule = "compile",
                        .where = {"a b,c:d#.cu", 3, 7},
                        .message = awkward,
                        .targets = {awkward},
                        .kernels = {awkward},
                        .notes = {{{"<b>.hpp", 1}, awkward}},
                        .log = awkward},
                       {.rule = "coverage", .level = Level::notice, .message = "nowhere"}},
          .baseline = awkward,
          .changes = {{awkward, awkward, "compiler", awkward, awkward}}};
}

TEST(Formats, TextHoldsNothingThatSteersATerminal) {
  const std::string text = render(awkward_report());
  EXPECT_THAT(text, HasSubstr("a b,c:d#.cu:3:7: error: <b>\"x\" & 'y'</b> ]]> 100%0A [a](1) \xc3\xa9"));
  EXPECT_THAT(text, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xff"))));
}

TEST(Formats, JsonGivesTheTextBackAndHasTheKeysOfTheContract) {
  const json report = json::parse(render(awkward_report(), Format::json));
  const std::string valid = replace_all(awkward, "\xff", "\xef\xbf\xbd");
  EXPECT_EQ(report.at("ok"), false);
  const json& finding = report.at("findings").at(0);
  for (const char* key : {"message", "target", "kernel"}) EXPECT_EQ(finding.at(key), valid);
  EXPECT_EQ(finding.at("rule"), "compile");
  EXPECT_EQ(finding.at("level"), "error");
  EXPECT_EQ(finding.at("file"), "a b,c:d#.cu");
  EXPECT_EQ(finding.at("line"), 3);
}

TEST(Formats, GithubHasOneLineForEachFinding) {
  const std::string text = render(awkward_report(), Format::github);
  EXPECT_THAT(split(text, '\n'),
              ElementsAre(AllOf(StartsWith("::error file=a b%2Cc%3Ad#.cu,line=3,col=7,title=kiln compile::<b>"),
                                HasSubstr("100%250A"), HasSubstr("%0A::error::next")),
                          StartsWith("::notice "), StartsWith("kiln selftest failed"), ""));
}

TEST(Formats, JunitIsWellFormedAndCountsItsCases) {
  if (find_program("xmllint").empty()) GTEST_SKIP() << "needs xmllint";
  const Scratch folder;
  const std::string file = folder.write("report.xml", render(awkward_report(), Format::junit));
  const auto query = [&](const std::string& path) {
    const Ran ran = testing::run({"xmllint", "--xpath", path, file});
    EXPECT_EQ(ran.code, 0) << ran.err;
    return std::string(trim(ran.out));
  };
  EXPECT_EQ(query("concat(/testsuites/@tests, count(//testcase), /testsuites/@failures, count(//failure), "
                  "count(//skipped), count(//b))"),
            "331110");
  EXPECT_THAT(query("string(//failure)"), HasSubstr("<b>\"x\" & 'y'</b> ]]>"));
  EXPECT_THAT(query("string(//testcase[@name='program'])"), HasSubstr("nowhere"));
}

TEST(Formats, JunitFailsForAnErrorThatNamesNoKernel) {
  const Report report{.targets = {{.name = "sm_90", .kernels = {{"k"}}}},
                      .findings = {{.rule = "settings", .targets = {"sm_90"}}}};
  EXPECT_THAT(render(report, Format::junit), HasSubstr(R"(<failure type="settings")"));
}

TEST(Formats, SarifHasWhatCodeScanningRequires) {
  const json log = json::parse(render(awkward_report(), Format::sarif));
  EXPECT_EQ(log.at("version"), "2.1.0");
  const json& results = log.at("runs").at(0).at("results");
  ASSERT_EQ(results.size(), 2U);
  const json& place = results[0].at("locations").at(0).at("physicalLocation");
  EXPECT_EQ(place.at("artifactLocation").at("uri"), "a%20b%2Cc%3Ad%23.cu");
  EXPECT_EQ(place.at("region"), (json{{"startLine", 3}, {"startColumn", 7}}));
  EXPECT_THAT(results[0].at("message").at("text").get<std::string>(), HasSubstr(R"(\[a\](1))"));
  EXPECT_EQ(results[0].at("relatedLocations").size(), 1U);
  EXPECT_EQ(results[1].at("level"), "note");
  EXPECT_EQ(results[1].at("locations").size(), 1U);
  const json& known = log.at("runs").at(0).at("tool").at("driver").at("rules");
  for (const json& result : results)
    EXPECT_TRUE(std::any_of(known.begin(), known.end(),
                            [&](const json& rule) { return rule.at("id") == result.at("ruleId"); }));
}

TEST(Formats, SarifSaysWhatAColumnIsAndDoublesBraces) {
  const json run =
      json::parse(render({.findings = {{.rule = "compile", .message = "no '{0}'"}}}, Format::sarif)).at("runs").at(0);
  EXPECT_EQ(run.at("columnKind"), "unicodeCodePoints");
  EXPECT_EQ(run.at("results").at(0).at("message").at("text"), "no '{{0}}'");
}

TEST(Formats, CodeQualityHasWhatGitLabRequires) {
  Report report = awkward_report();
  report.findings.push_back(report.findings.front());
  const json issues = json::parse(render(report, Format::codequality));
  ASSERT_EQ(issues.size(), 3U);
  EXPECT_EQ(issues[0].at("check_name"), "compile");
  EXPECT_EQ(issues[0].at("severity"), "major");
  EXPECT_EQ(issues[0].at("location"), (json{{"path", "a b,c:d#.cu"}, {"lines", {{"begin", 3}}}}));
  EXPECT_EQ(issues[1].at("location").at("lines").at("begin"), 1);
  EXPECT_NE(issues[0].at("fingerprint"), issues[2].at("fingerprint"));
  ++report.findings.front().where.line;
  EXPECT_EQ(json::parse(render(report, Format::codequality))[0].at("fingerprint"), issues[0].at("fingerprint"));
}

TEST(Formats, HtmlShowsTextAsTextAndLoadsNothing) {
  const std::string page = render(awkward_report(), Format::html);
  EXPECT_THAT(page, HasSubstr("&lt;b&gt;&quot;x&quot; &amp; &#39;y&#39;&lt;/b&gt;"));
  EXPECT_THAT(page, HasSubstr("width:50.0%"));
  for (const char* absent : {"<b>\"", "<b>.hpp", "\xff", "\x1b", "src=", "<link", "<script", "url("})
    EXPECT_THAT(page, Not(HasSubstr(absent)));
}

const std::string stray_members = R"("constants": {"n": {"default": 1, "max": 4}},
                                     "kernels": {"k": {"source": "k.cu", "threads": 64, "budget": {"fp64": false}}})";
const std::string stray_source =
    "__global__ void k(float* p) { if constexpr (demo::params::n == 1) p[0] = p[1] * 0.1; else p[0] = 1; }\n";

TEST(Command, OneRunWritesEveryFormatAndARerunTheSameBytes) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(stray_members, stray_source);
  const Ran ran = project.command({"--target", "sm_90", "--json", "--out", "r.txt", "--out", "r.xml", "--out",
                                   "new/r.sarif", "--out", "r.html", "--out", "github=notes", "--out", "r.json"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(json::parse(ran.out).at("findings").at(0).at("file"), "k.cu");
  EXPECT_EQ(project.read("r.json"), ran.out);
  EXPECT_THAT(project.read("r.txt"), HasSubstr("k.cu:2: error: 3 double-precision instructions"));
  EXPECT_THAT(project.read("r.xml"), HasSubstr("<failure"));
  EXPECT_THAT(project.read("new/r.sarif"), HasSubstr("ruleId"));
  EXPECT_THAT(project.read("r.html"), StartsWith("<!DOCTYPE html>"));
  EXPECT_THAT(project.read("notes"), StartsWith("::error "));
  EXPECT_EQ(project.command({"--target", "sm_90", "--json"}).out, ran.out);

  project.write("site.json", R"({"set": {"n": 2}})");
  const Ran mended = project.command({"--target", "sm_90", "--config", "site.json", "--baseline", "r.json"});
  EXPECT_EQ(mended.code, 0);
  EXPECT_THAT(mended.out,
              AllOf(HasSubstr("changes since r.json"), HasSubstr("fp64_instructions"), HasSubstr("demo passed")));
}

TEST(Command, AnnotationsAreRelativeToTheRepositoryFromAnyFolder) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(stray_members, stray_source);
  project.write(".git/HEAD", "");
  project.write("build/deep/empty", "");
  const Ran ran = testing::run({"kiln", "selftest", "../../demo.json", "--target", "sm_90", "--format", "github"}, {},
                               project / "build/deep");
  EXPECT_THAT(ran.out, StartsWith("::error file=k.cu,line=2,"));
}

TEST(Command, AMissingCompilerIsExitThreeThoughTheOtherVendorPasses) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(stray_members, stray_source);
  const Ran ran =
      project.command({"--target", "gfx906", "--target", "gfx90a", "--target", "sm_90", "--set", "n=2", "--json"},
                      {{"KILN_HIPRTC", project / "libhiprtc.so"}});
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.err, HasSubstr("libhiprtc.so"));
  const json report = json::parse(ran.out);
  EXPECT_EQ(report.at("ok"), false);
  ASSERT_EQ(report.at("findings").size(), 1U);
  EXPECT_EQ(report["findings"][0].at("target"), "gfx906, gfx90a");
  EXPECT_EQ(report["targets"][2]["kernels"][0].at("status"), "built");
}

TEST(Command, BadInputIsExitTwoAndLeavesTheFilesAlone) {
  const Project project(stray_members, stray_source);
  const std::string defaults = project.read("demo.json");
  project.write("r.json", R"({"format": 1, "findings": [], "targets": []})");
  const std::vector<std::vector<std::string>> misuses{{"--set", "m=1"},
                                                      {"--set", "n=9"},
                                                      {"--config", "gone.json"},
                                                      {"--baseline", "gone.json"},
                                                      {"--from-bundle", "app.bundle"},
                                                      {"--format", "yaml"},
                                                      {"--out", "demo.json"},
                                                      {"--out", "./k.cu"},
                                                      {"--out", "k.cu/r.json"},
                                                      {"--baseline", "r.json", "--out", "html=r.json"},
                                                      {"--json", "--format", "html"},
                                                      {"--combinations", "-1"},
                                                      {"k.ptx"},
                                                      {"--device-name", "H100"},
                                                      {"--target", "sm_x"}};
  for (const std::vector<std::string>& flags : misuses) {
    const Ran ran = project.command(flags);
    EXPECT_EQ(ran.code, 2) << flags[0];
    EXPECT_THAT(ran.err, HasSubstr("error: ")) << flags[0];
    EXPECT_EQ(ran.out, "");
  }
  EXPECT_EQ(project.read("demo.json"), defaults);
}

} // namespace
} // namespace kiln::selftest
