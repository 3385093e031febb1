#include "rtc/tune/supervision.hpp"
#include "src/support/text.hpp"
#include "tests/unit/rtc/tune/cases/project.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

namespace kiln::testing {
namespace {

std::string subject() { return bin_folder() / "tune_subject"; }

constexpr const char* faults_at_one = R"(
  if constexpr (choice == 1) *reinterpret_cast<volatile int*>(static_cast<unsigned long long>(out[1]) + 8) = 1;
  out[1] = choice == 0 ? 15 : 1;)";

TEST(TuneSupervisor, RecordsACrashAndAHangAndGoesOn) {
  const TuneProject project(choices_to(3), std::string(faults_at_one) + R"(
    if constexpr (choice == 2) while (*static_cast<volatile int*>(out) == 42) {})");
  const Ran ran = run({"kiln", "tune", "--json", "--hang-limit", "2", "--out", project / "out.json", "--report",
                       project / "report.html", "--", subject(), project.defaults(), "cpu"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const auto result = nlohmann::json::parse(ran.out);
  EXPECT_EQ(result["best"], nlohmann::json({{"choice", 3}}));
  EXPECT_EQ(result["outcomes"], nlohmann::json({{"timed", 2}, {"crashed", 1}, {"hung", 1}}));
  EXPECT_THAT(project.read("report.html"), HasSubstr("did not end within 2 s"));
  EXPECT_EQ(project.settings().apply_file(project / "out.json").value<int>("choice"), 3);
}

TEST(TuneSupervisor, RefusesAToleranceThatTheApplicationsStepWouldIgnore) {
  const TuneProject project(choices_to(1), "out[1] = choice;");
  const Ran ran = run({"kiln", "tune", "--tolerance", "1e-5", "--", subject(), project.defaults(), "cpu"});
  EXPECT_NE(ran.code, 0);
  EXPECT_THAT(ran.err, HasSubstr("--tolerance is for an attached application"));
}

TEST(TuneSupervisor, MeasuresARepeatedSearchAfreshAndResumesEach) {
  const TuneProject project(choices_to(1), "out[1] = choice;");
  const auto checks = [&](std::vector<std::string> command) {
    command.insert(command.end(),
                   {"--", "sh", "-c", R"("$@" > /dev/null && "$@")", "sh", subject(), project.defaults(), "cpu"});
    return run(command).out;
  };
  EXPECT_THAT(checks({"kiln", "tune"}), HasSubstr("checked 1"));
  EXPECT_THAT(checks({"kiln", "tune", "--journal", project / "journal"}), HasSubstr("checked 1"));
  EXPECT_THAT(checks({"kiln", "tune", "--journal", project / "journal"}),
              AllOf(HasSubstr("checked 0"), Not(HasSubstr("checked 1"))));
}

TEST(TuneJournal, StartsAfreshWhenALibrarysHeaderHasChanged) {
  const TuneProject project(choices_to(1), "#include <library.h>");
  project.write("job.json",
                replace_all(project.read("job.json"), R"("asserts")", R"("system_include_dirs": ["lib"], "asserts")"));
  std::string said;
  for (const char* text : {"out[1] = 0;", "out[1] = 1;"}) {
    project.write("lib/library.h", text);
    (void)project.search({.journal = project / "journal",
                          .compile = {.on_notice = [&](const Diagnostic& notice) { said += notice.message; }}});
  }
  EXPECT_THAT(said, HasSubstr("since a header in system_include_dirs changed"));
}

TEST(TuneSupervisor, RefusesAJournalFileThatPassesALimit) {
  const TuneProject project(choices_to(1), "");
  const std::filesystem::path file = project.write("journal/job-0/search.json", std::string(100'000, '['));
  const auto refusal = [&] {
    return std::string(thrown<InputError>([&] { return project.search({.journal = project / "journal"}); }).what());
  };
  EXPECT_THAT(refusal(), HasSubstr("deeper than the limit of 64"));
  std::filesystem::resize_file(file, 3ULL << 30U);
  EXPECT_THAT(refusal(), HasSubstr("larger than the limit of 64 MiB"));
}

TEST(TuneSupervisor, RecordsAMemoryFaultOnCudaAndGoesOn) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  const TuneProject project(choices_to(2), faults_at_one);
  const Ran ran = run({"kiln", "tune", "--json", "--", subject(), project.defaults(), "native"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const auto result = nlohmann::json::parse(ran.out);
  EXPECT_EQ(result["best"], nlohmann::json({{"choice", 2}}));
  EXPECT_EQ(result["outcomes"], nlohmann::json({{"timed", 2}, {"crashed", 1}}));
}

TEST(TuneSupervisor, IsNotNeededToGetPastACandidateThatEndsTwoRuns) {
  const TuneProject project(choices_to(1), std::string(faults_at_one) + "out[1] = 0;");
  const std::vector<std::string> command{subject(), project.defaults(), "cpu", project / "journal"};
  EXPECT_NE(run(command).code, 0);
  EXPECT_NE(run(command).code, 0);
  EXPECT_THAT(run(command).out, HasSubstr("2 evaluations: 1 timed, 1 crashed"));
}

TEST(TuneSupervisor, DoesNotRestartWhatNoCandidateBroke) {
  const TuneProject project(R"("choice": {"default": 1, "values": [1, 2], "tune": true})", faults_at_one);
  const Ran current = run({"kiln", "tune", "--", subject(), project.defaults(), "cpu"});
  EXPECT_EQ(current.code, 1);
  EXPECT_THAT(current.err, HasSubstr("the current values failed"));

  EXPECT_EQ(run({"kiln", "tune", "--", "sh", "-c", "exit 7"}).code, 7);
  EXPECT_THAT(run({"kiln", "tune", "--", "true", "--budget"}).err,
              HasSubstr("without finishing a call of kiln::tune()"));
  EXPECT_EQ(run({"kiln", "tune", "--", project / "missing"}).code, 2);
  EXPECT_EQ(run({"kiln", "tune", "--", "sh", "-c", "kill -TERM $PPID; sleep 60"}).code, 128 + SIGTERM);
}

TEST(TuneSupervisor, OfAnotherReleaseIsUnderstoodOrRefused) {
  const Scratch scratch;
  const ScopedVariable supervised("KILN_TUNE_SUPERVISOR", scratch.path().c_str());
  const auto receive = [&](const nlohmann::json& supervisor) {
    std::string bytes;
    nlohmann::json::to_msgpack(supervisor, bytes);
    scratch.write("orders", bytes);
    return tuning::SupervisorOptions::received();
  };
  const tuning::SupervisorOptions supervisor =
      receive({{"format", 1}, {"evaluations", 7}, {"strategy", 2}, {"a later key", 1}});
  EXPECT_EQ(supervisor.evaluations, 7U);
  EXPECT_EQ(supervisor.strategy, TuneStrategy::exhaustive);
  EXPECT_THAT(thrown<InputError>([&] { return receive({{"format", 2}}); }).what(), HasSubstr("too new"));
}

TEST(TuneRanks, ShareOneSearchUnderMpirun) {
  if (find_program("mpirun.openmpi").empty()) GTEST_SKIP() << "Open MPI is not installed";
  // Each candidate is wrong in a way of its own, so it is checked once and never in a final.
  const TuneProject project(choices_to(20), "out[0] += choice; out[1] = choice == 0 ? 0 : 200;");
  const Ran ran = run({"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2",
                       bin_folder() / "kiln", "tune", "--budget", "6", "--journal", project / "journal", "--",
                       subject(), project.defaults(), "cpu"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const std::vector<std::string_view> lines = split(ran.out, '\n');
  EXPECT_EQ(std::ranges::count(lines, "6 evaluations: 1 timed, 5 wrong output."), 2) << ran.out;
  for (int choice = 1; choice <= 20; ++choice)
    EXPECT_EQ(std::ranges::count(lines, "checked " + std::to_string(choice)), choice <= 5 ? 1 : 0) << choice;
}

TEST(TuneExample, TunesAKernelWrittenAgainstMacros) {
  if (find_program("macro_kernel").empty()) GTEST_SKIP() << "the examples are not built";
  const Scratch scratch;
  const Ran ran =
      run({"kiln", "tune", "--budget", "3", "--json", "--", bin_folder() / "macro_kernel", "cpu"}, {}, scratch.path());
  ASSERT_EQ(ran.code, 0) << ran.err;
  const auto result = nlohmann::json::parse(ran.out);
  EXPECT_EQ(result["outcomes"].value("timed", 0) + result["outcomes"].value("abandoned", 0), 3) << ran.out;
  EXPECT_EQ(result["best"].size(), 4U) << "RADIUS must not vary";
  EXPECT_EQ(scratch.read("blur.tuned.json") != "{}\n", result["improved"]);
}

} // namespace
} // namespace kiln::testing
