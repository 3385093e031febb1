#include "rtc/tune/journal.hpp"
#include "tests/compatibility/cases/stored.hpp"

namespace kiln::testing {
namespace {

class Stored12 : public Stored {
protected:
  Stored12() : Stored("1.2") {}

  /// On a node with no compiler and no cache.
  [[nodiscard]] Ran on_a_node(const std::string& command, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"kiln", command, "sample.o", "--no-cache", "--config", "site.json"});
    return run(flags, {{"KILN_NVRTC", "/nonexistent"}, {"KILN_NVCC", "/nonexistent"}}, release / "sample");
  }
};

TEST_F(Stored12, DefaultsGiveEveryNewKey) {
  Settings settings(Program::from_file(release / "app/app.json"), Target("sm_90"));
  EXPECT_EQ(values_of(settings.apply_assignment("steps=[5, 6]"), {"steps", "work.max_registers"}),
            "steps=[5, 6] work.max_registers=40 ");
  EXPECT_THROW(settings.apply_assignment("steps=[5]").check(), InputError);
}

TEST_F(Stored12, OverridesGiveEveryMemberOfAVariant) {
  const Ran ran = on_a_node("explain", {"--target", "sm_90"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out,
              HasSubstr(R"({"threads": 128, "grid": 32768, "arguments": {"3": 4194304, "4": 100003, "4+4": 0.5}, )"
                        R"("min_blocks": 1, "hint": "streaming_stores"})"));
  EXPECT_THAT(
      ran.out,
      HasSubstr(
          R"({"threads": [64, 2], "arguments": {"3": 1024}, "bake": false, "max_registers": 48, "hint": "no_unroll"})"));
}

TEST_F(Stored12, BundleServesTheApplicationWithItsConstantAndItsVariants) {
  const Ran ran = on_a_node("build", {"--from-bundle", "sample.bundle"});
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, AllOf(HasSubstr("0 compiled, 1 cached"), HasSubstr("shift also has 2 variants")));
  EXPECT_NE(on_a_node("build", {"--from-bundle", "sample.bundle", "--set", "rounds=5"}).code, 0);
}

TEST_F(Stored12, BaselineGivesEveryFigure) { expect_whole_baseline(1); }

TEST_F(Stored12, JournalOfReplaysHasEveryTrial) {
  const std::filesystem::path search = *std::filesystem::directory_iterator(release / "sample/journal");
  tuning::Journal journal(search);
  EXPECT_THAT(journal.refresh(), SizeIs(7));
  for (std::size_t at = 0; at < journal.entries().size(); ++at) {
    const auto stored = nlohmann::json::parse(read_file(journal.result_file(at)).value());
    const tuning::Measurement& read = journal.entries()[at].record.value().measurement;
    EXPECT_EQ(read.milliseconds.value_or(0), stored.value("ms", 0.0)) << at;
    EXPECT_EQ(read.message, stored.at("message").get<std::string>()) << at;
  }
  EXPECT_TRUE(journal.entries().back().is_final);
}

} // namespace
} // namespace kiln::testing
