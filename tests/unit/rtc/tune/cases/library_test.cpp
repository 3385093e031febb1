#include "rtc/tune/fingerprint.hpp"
#include "rtc/tune/output/override_file.hpp"
#include "rtc/tune/search/parameters.hpp"
#include "rtc/tune/search/search.hpp"
#include "tests/unit/rtc/tune/cases/project.hpp"

namespace kiln::testing {
namespace {

std::map<int, TuneOutcome> outcomes_by_choice(const TuneResult& result) {
  std::map<int, TuneOutcome> outcomes;
  for (const TuneTrial& trial : result.trials) outcomes[trial.values.at("choice").as<int>()] = trial.outcome;
  return outcomes;
}

std::string notices_of_compiling(const Settings& settings) {
  std::string text;
  (void)compile(settings, {.on_notice = [&](const Diagnostic& notice) { text += notice.text(); }});
  return text;
}

TEST(Tune, PicksTheFastestRightCandidateAndWritesItDownWithWhatItWasMeasuredOn) {
  const TuneProject project(choices_to(7) + R"(, "cut": {"default": 3, "min": 0, "max": 9})", R"(
    static_assert(choice != 1, "<one> does not compile");
    static_assert(choice != 2 && cut == 3, "an assert or a cut was ignored");
    if constexpr (choice == 3) out[0] = 41;
    else if constexpr (choice == 4) __trap();
    else out[1] = choice == 0 ? 20 : choice == 7 ? 90 : 2;)",
                            R"({"that": "choice != 2", "message": "not two"})");
  const std::string site = "// ours\n{\n  \"set\": {\"cut\": 3} // keep this\n}\n";
  std::vector<double> fractions;
  const TuneResult result =
      project.search({.strategy = TuneStrategy::exhaustive,
                      .output = project.write("site.json", site),
                      .report = project / "report.html",
                      .on_progress = [&](const TuneProgress& now) { fractions.push_back(now.fraction); }});

  EXPECT_EQ(outcomes_by_choice(result), (std::map<int, TuneOutcome>{{0, TuneOutcome::timed},
                                                                    {1, TuneOutcome::compile_failed},
                                                                    {3, TuneOutcome::wrong_output},
                                                                    {4, TuneOutcome::launch_failed},
                                                                    {5, TuneOutcome::timed},
                                                                    {6, TuneOutcome::duplicate},
                                                                    {7, TuneOutcome::abandoned}}));
  ASSERT_TRUE(result.improved);
  EXPECT_EQ(result.settings.value<int>("choice"), 5);
  EXPECT_TRUE(std::ranges::is_sorted(fractions) && fractions.back() == 1);
  EXPECT_THAT(project.read("report.html"), AllOf(HasSubstr("&lt;one&gt; does not compile"), HasSubstr("wrong_output"),
                                                 HasSubstr("<svg"), Not(HasSubstr("src=")), Not(HasSubstr("href="))));
  EXPECT_THAT(project.read("site.json"), StartsWith("// ours\n{\n  \"set\": {\"cut\": 3}, // keep this\n"));

  const Settings applied = project.settings().apply_file(project / "site.json");
  EXPECT_EQ(applied.value<int>("choice"), 5);
  EXPECT_EQ(applied.for_target(Target("sm_90")).value<int>("choice"), 0);
  EXPECT_THAT(notices_of_compiling(applied), IsEmpty());

  std::string other = project.read("site.json");
  other.insert(other.find(R"("compiler": ")") + 13, "an older ");
  EXPECT_THAT(notices_of_compiling(project.settings().apply_text(other)),
              AllOf(HasSubstr("stale"), HasSubstr("an older ")));
  project.write("work.cu", project.read("work.cu") + "int edited();\n");
  EXPECT_THAT(notices_of_compiling(applied), HasSubstr("stale"));
}

TEST(Tune, ChangesNothingIfNothingBeatsTheCurrentValues) {
  const TuneProject project(choices_to(1), "out[1] = choice == 0 ? 1 : 6;");
  const TuneResult result = project.search({.output = project.write("site.json", "{ }")});
  EXPECT_FALSE(result.improved);
  EXPECT_THAT(result.text(), HasSubstr("Nothing beats the current values"));
  EXPECT_EQ(project.read("site.json"), "{ }");
}

TEST(Tune, RenewsTheRecordOfStaleValuesThatAreStillTheBest) {
  const TuneProject project(choices_to(1), "out[0] += choice != 1;");
  const auto site = project.write(
      "site.json", R"({"targets": {"cpu": {"choice": 1}}, "tuned": {"cpu": {"source": "old", "gain": 2}}})");
  const auto applied = [&] { return project.settings().apply_file(site); };
  ASSERT_THAT(notices_of_compiling(applied()), HasSubstr("tune again"));
  Workload workload(Device::cpu());
  const TuneResult result = tune(Device::cpu(), applied(), workload.step(), {.output = site});
  EXPECT_FALSE(result.improved);
  EXPECT_EQ(result.output, site);
  EXPECT_THAT(notices_of_compiling(applied()), IsEmpty());
  EXPECT_THAT(project.read("site.json"), HasSubstr(R"("gain": 2)"));
}

TEST(Tune, WritesDownAGridThatIsAnExpressionOfTheDevice) {
  const Settings settings(Program::from_text(R"({"name": "p", "kernels": {"k": {"blocks":
    {"default": "sm_count", "values": ["sm_count", "4 * sm_count"], "tune": true}}}})",
                                             "p.json"),
                          Target("sm_90"));
  const tuning::ParameterSpace space(settings, {});
  EXPECT_EQ(space.current_point(), tuning::Point{0});
  EXPECT_EQ(tuning::describe(space.values({1})), "k.blocks=4 * sm_count");
  const Scratch scratch;
  EXPECT_THAT(tuning::merge_into_file(scratch / "site.json", settings, {"sm_90", space.values({1})}), IsEmpty());
  EXPECT_EQ(Settings(settings).apply_file(scratch / "site.json").parameter("k.blocks").origin.expression,
            "4 * sm_count");
}

TEST(Tune, HoldsTheFinalAgainIfTheRulesForAWinnerChanged) {
  const std::string body = "out[1] = choice == 0 ? 12 : 0;";
  const TuneProject project(choices_to(1), body);
  TuneOptions options{.min_gain = 1e9, .journal = project / "journal"};
  EXPECT_FALSE(project.search(options).improved);
  options.min_gain = 0.02;
  EXPECT_TRUE(project.search(options).improved);

  const TuneResult forbidden = TuneProject(choices_to(1), body, R"("choice != 1")").search(options);
  EXPECT_THAT(forbidden.trials, SizeIs(2)) << "it is the same search";
  EXPECT_FALSE(forbidden.improved);
}

TEST(Tune, StartsAfreshAndSaysWhyIfItsJournalIsOfOtherConditions) {
  const TuneProject project(choices_to(1), "out[0] += choice;");
  std::string notices;
  TuneOptions options{.journal = project / "journal",
                      .compile = {.on_notice = [&](const Diagnostic& notice) { notices += notice.message; }}};
  (void)project.search(options);
  options.evaluations = 1;
  const auto trials = [&] { return project.search(options).trials.size(); };
  EXPECT_EQ(trials(), 2U);
  EXPECT_THAT(notices, IsEmpty());

  options.host_parameters = {"choice"};
  EXPECT_EQ(trials(), 1U);
  EXPECT_THAT(notices, HasSubstr("starts afresh, since host_parameters changed"));
  options.host_parameters.clear();
  project.write("job.json", R"({"options": {"cpu": ["-O1"]}, )" + project.read("job.json").substr(1));
  EXPECT_EQ(trials(), 1U);
  EXPECT_THAT(notices, HasSubstr("since the kernels' entries or options changed"));

  project.write("journal/job-0/search.json", R"({"format": 2})");
  EXPECT_THAT(thrown<InputError>(trials).what(), AllOf(HasSubstr("has format 2"), HasSubstr("needs a newer kiln")));
}

TEST(Tune, GoesOnFromItsJournalAndKeepsTheBudgetOverRestarts) {
  const TuneProject project(choices_to(1'000'000), "out[1] = choice % 2; out[0] += choice > 0;");
  Workload workload(Device::cpu());
  TuneStep step = workload.step();
  std::vector<int> checked;
  step.check = [&, check = step.check](const Module& module) {
    if (const int choice = module.settings().value<int>("choice"); choice != 0) checked.push_back(choice);
    if (checked.size() == 2) {
      checked.push_back(0);
      throw CancelledError("stopped by the user");
    }
    return check(module);
  };
  TuneOptions options{.evaluations = 3, .journal = project / "journal"};
  EXPECT_THROW((void)tune(Device::cpu(), project.settings(), step, options), CancelledError);
  EXPECT_THAT(tune(Device::cpu(), project.settings(), step, options).trials, SizeIs(3));
  EXPECT_THAT(checked, ElementsAre(checked[0], checked[1], 0, checked[1]));

  options.evaluations = 4;
  EXPECT_THAT(tune(Device::cpu(), project.settings(), step, options).trials, SizeIs(4));
  EXPECT_THAT(checked, SizeIs(5));
}

TEST(Tune, StopsWhenItsTimeIsSpent) {
  const TuneProject project(choices_to(1'000'000), "out[1] = 1;");
  EXPECT_THAT(project.search({.time = std::chrono::milliseconds(1)}).trials, SizeIs(1));
}

TEST(Tune, RefusesCurrentValuesThatAreWrong) {
  const TuneProject project(choices_to(1), "out[0] = choice * 42;");
  EXPECT_THAT(thrown<Error>([&] { return project.search({}); }).what(), HasSubstr("the current values do not pass"));
}

TEST(TuneSpace, HoldsOnlyWhatIsMarkedAndNamedAndAllowsOnlyWhatTheHardwareTakes) {
  const Settings settings(
      Program::from_text(R"({"name": "p", "constants": {"cut": 2.5, "flag": {"default": true, "tune": true}},
    "kernels": {"a": {"threads": {"default": 256, "min": "warp_size", "max": 1024, "step": "warp_size", "tune": true},
                      "min_blocks": {"default": 1, "values": [1, 4], "tune": true}}, "b": {"threads": 64}}})",
                         "p.json"),
      Target("sm_86"));
  EXPECT_EQ(tuning::ParameterSpace(settings, {}).space().size(), 2 * 32 * 2);
  EXPECT_EQ(tuning::ParameterSpace(settings, {.parameters = {"flag"}}).space().size(), 2);
  const tuning::ParameterSpace of_a(settings, {.kernels = {"a"}});
  EXPECT_EQ(tuning::describe(of_a.values({11, 1})), "a.min_blocks=4, a.threads=384");
  EXPECT_TRUE(of_a.space().allows({11, 1}));
  EXPECT_FALSE(of_a.space().allows({15, 1}));

  const auto refusal = [&](const TuneOptions& options) {
    return std::string(thrown<InputError>([&] { return tuning::ParameterSpace(settings, options).names(); }).what());
  };
  EXPECT_THAT(refusal({.parameters = {"cut"}}), HasSubstr("cut cannot be tuned"));
  EXPECT_THAT(refusal({.parameters = {"flg"}}), HasSubstr("did you mean 'flag'"));
  EXPECT_THAT(refusal({.kernels = {"c"}}), HasSubstr("no kernel 'c'"));
  EXPECT_THAT(refusal({.kernels = {"b"}}), HasSubstr("nothing to tune"));
}

Settings three_numbers_under(const std::string& condition) {
  const std::string range = R"({"default": 1000, "min": 1, "max": 1000, "tune": true})";
  return {Program::from_memory(
              R"({"name": "p", "kernels": {"k": {"source": "k.cu"}}, "constants": {"twice": "2 * b", "a": )" + range +
                  R"(, "b": )" + range + R"(, "c": )" + range + R"(}, "asserts": [")" + condition + R"("]})",
              {{"k.cu", "__global__ void k() {}"}}),
          Target("cpu")};
}

TEST(TuneSpace, LegalPointsAreBuiltUpUnderTheAsserts) {
  for (const TuneStrategy strategy : {TuneStrategy::model, TuneStrategy::random, TuneStrategy::exhaustive}) {
    for (const auto& [condition, count] :
         {std::pair{"c >= 999 && b >= 999 && a >= 999", 8}, {"2 * a == twice && b == c", 9}}) {
      const tuning::ParameterSpace parameters(three_numbers_under(condition), {});
      const auto search = tuning::make_search(strategy, parameters.space(), 1);
      std::set<tuning::Point> found;
      for (std::optional<tuning::Point> point; found.size() < 9 && (point = search->propose()); found.insert(*point))
        EXPECT_NO_THROW(parameters.settings(*point).check());
      EXPECT_THAT(found, SizeIs(count)) << condition;
      EXPECT_EQ(search->has_seen_all(), count == 8) << condition;
    }
  }
}

TEST(Tune, SaysThatItGaveUpOnLegalPointsThatItCannotFindInTime) {
  const TuneResult result =
      tune(Device::cpu(), three_numbers_under("a * b * c == 1000000000"), {.run = [](const Module&) {}},
           {.time = std::chrono::seconds(1), .strategy = TuneStrategy::exhaustive});
  EXPECT_TRUE(result.gave_up);
  EXPECT_THAT(result.text(), AllOf(HasSubstr("gave up"), Not(HasSubstr("Nothing beats"))));
}

class TuneFingerprint : public ::testing::TestWithParam<const char*> {};

TEST_P(TuneFingerprint, FollowsCodeDataAndLaunchButNotUnusedValues) {
  const Target target(GetParam());
  KILN_NEEDS_COMPILER(target.backend());
  const TuneProject project(R"("unused": 1, "used": 1, "table": {"type": "int[]", "default": [5, 3, 9, 1, 7, 2]})",
                            "out[1] = used + table[static_cast<unsigned>(out[1]) % 6];");
  const auto print = [&](const std::string& assignment, const std::vector<std::string>& host = {}) {
    return tuning::fingerprint(compile(project.settings(target).apply_assignment(assignment)), 4, host);
  };
  const std::string plain = print("unused=1");
  EXPECT_EQ(print("unused=2"), plain);
  EXPECT_NE(print("unused=2", {"unused"}), print("unused=1", {"unused"}));
  EXPECT_NE(print("used=2"), plain);
  EXPECT_NE(print("table=[5,3,9,1,7,4]"), plain);
  EXPECT_NE(print("work.blocks=7"), plain);
}

INSTANTIATE_TEST_SUITE_P(Backends, TuneFingerprint, ::testing::Values("cpu", "sm_90", "gfx90a"));

} // namespace
} // namespace kiln::testing
