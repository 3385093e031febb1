#include "rtc/tune/output/json_edit.hpp"
#include "rtc/tune/output/override_file.hpp"
#include "tests/unit/rtc/tune/cases/project.hpp"

namespace kiln::tuning {
namespace {

using namespace kiln::testing;

std::string with_threads(const std::string& text, const std::string& key = "k.threads") {
  return with_member(text, "site.json", {"sm_90", key}, "64");
}

TEST(TuneMerge, ReplacesAValueInWhicheverSpellingItHas) {
  EXPECT_EQ(with_threads(R"({"sm_90": {"k.threads": /* é */ 128 /* why */}})"),
            R"({"sm_90": {"k.threads": /* é */ 64 /* why */}})");
  EXPECT_EQ(with_threads(R"({"sm_90": {"k": {"threads": "2 * n"}}})"), R"({"sm_90": {"k": {"threads": 64}}})");
  EXPECT_EQ(with_threads(R"({"sm_90": {"k.threads": [8, 4]}})", "k.threads.y"), R"({"sm_90": {"k.threads": [8, 64]}})");
}

TEST(TuneMerge, AddsAMemberInTheStyleOfItsObject) {
  EXPECT_EQ(with_threads(R"({"sm_90": {"a": 1}})"), R"({"sm_90": {"a": 1, "k.threads": 64}})");
  EXPECT_EQ(with_threads("{}\n"), "{\n  \"sm_90\": {\n    \"k.threads\": 64\n  }\n}\n");
  EXPECT_EQ(with_threads("{\"sm_90\": {\r\n\t\"a\": 1 // one, two\r\n}}"),
            "{\"sm_90\": {\r\n\t\"a\": 1, // one, two\r\n\t\"k.threads\": 64\r\n}}");
  EXPECT_EQ(with_threads("{\"sm_90\": {\n \"a\": 1 /* , */ ,\n}}"),
            "{\"sm_90\": {\n \"a\": 1 /* , */ ,\n \"k.threads\": 64\n}}");
  EXPECT_EQ(with_threads("{\"sm_90\": { // none yet\n}}"), "{\"sm_90\": { // none yet\n  \"k.threads\": 64\n}}");
}

TEST(TuneMerge, KeepsTheEncodingAndSaysWhatAMoreSpecificSectionHides) {
  const TuneProject project(choices_to(3), "");
  const std::string before = "\xEF\xBB\xBF{\"targets\": {\"sm_90\": {\"choice\": 1}";
  const auto file = project.write("site.json", before + "}}");
  const std::vector<Diagnostic> notices = merge_into_file(
      file, project.settings(Target("sm_90")), {"hopper", {{"choice", 2}}, "a GPU", "a compiler", "a source", 1.5, 9});
  EXPECT_THAT(project.read("site.json"), StartsWith(before + ", \"hopper\""));
  ASSERT_THAT(notices, SizeIs(1));
  EXPECT_THAT(notices[0].message, HasSubstr("choice = 1 wins over the tuned 2"));
}

TEST(TuneMerge, FindsItsSectionInAnyLetterCase) {
  const TuneProject project(choices_to(3), "");
  const auto file = project.write("site.json", R"({"targets": {"SM_90": {"choice": 1}}})");
  EXPECT_THAT(merge_into_file(file, project.settings(Target("sm_90")), {"sm_90", {{"choice", 2}}}), IsEmpty());
  EXPECT_THAT(project.read("site.json"), StartsWith(R"({"targets": {"SM_90": {"choice": 2}})"));
}

TEST(TuneMerge, NamesTheStaleValuesThatANewRecordWouldHide) {
  const TuneProject project(choices_to(3) + R"(, "other": {"default": false, "tune": true})", "");
  const auto file = project.write(
      "site.json", R"({"targets": {"cpu": {"choice": 1, "other": true}}, "tuned": {"cpu": {"source": "old"}}})");
  const Tuned tuned{.selector = "cpu", .values = {{"choice", 2}}, .source = "new"};
  const std::vector<Diagnostic> notices = merge_into_file(file, project.settings(), tuned);
  ASSERT_THAT(notices, SizeIs(1));
  EXPECT_THAT(notices[0].message, HasSubstr("did not vary other"));
  EXPECT_THAT(merge_into_file(file, project.settings(), tuned), IsEmpty());
}

TEST(TuneMerge, AFileThatCannotTakeTheResultIsRefusedBeforeAnythingRuns) {
  const TuneProject project(choices_to(3), "#error never compiled");
  const auto refusal = [&](const TuneOptions& options) {
    return std::string(thrown<InputError>([&] { return project.search(options); }).what());
  };
  EXPECT_THAT(refusal({.output = project.write("bad.json", "{\n\"set\": {\"choise\": 1}}")}), HasSubstr("bad.json:2"));
  EXPECT_THAT(refusal({.output = project / "bad.json/below.json"}), HasSubstr("cannot write it"));
  EXPECT_THAT(refusal({.report = project.path()}), HasSubstr("cannot write it"));
  EXPECT_THAT(refusal({.output = project / "new.json", .selector = "hoper"}), HasSubstr("hoper"));
  EXPECT_THAT(refusal({.journal = project / "bad.json"}), HasSubstr("cannot write it"));
  for (const char* name : {"job.json", "./work.cu", "new.json"})
    EXPECT_THAT(refusal({.output = project / "new.json", .report = project / name}), HasSubstr("would overwrite"));
  const auto recording = project.write("recording.json", "{}");
  EXPECT_THAT(run({"kiln", "tune", "--replay", recording, "--report", recording}).err, HasSubstr("would overwrite"));
  EXPECT_FALSE(std::filesystem::exists(project / "new.json"));
}

} // namespace
} // namespace kiln::tuning
