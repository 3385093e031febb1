// `kiln tune` on whole applications. With no GPU they run on the executing stand-in: the compiles are real, and the
// times are made up.
#include "tests/integration/attach/suite/project.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

using Json = nlohmann::json;

std::string executing_folder() { return bin_folder().parent_path() / "lib/stand_in/gpu"; }

Words executing_flags() {
  return {executing_folder() + "/libcuda.so.1", "-Wl,-rpath," + executing_folder(), "-rdynamic", "-pthread"};
}

Variables executing_node() {
  return {{"LD_LIBRARY_PATH", executing_folder() + ':' + environment("LD_LIBRARY_PATH").value_or("/nowhere")},
          {"STAND_IN_GPUS", "90:H100"}};
}

/// Each line of the output of one run stands as often in `all` as any other.
void expect_whole_runs(const std::string& all, const std::string& one) {
  const std::size_t runs =
      times_in(all, std::string(split(one, '\n').front()).substr(0, 6)) / times_in(one, one.substr(0, 6));
  EXPECT_GE(runs, 2);
  for (const std::string_view line : split(trim(one), '\n'))
    EXPECT_EQ(times_in(all, std::string(line) + '\n'), runs) << line << " in\n" << all;
}

class Tuning : public ::testing::Test {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no(newest_nvcc())); }

  [[nodiscard]] virtual std::string application() const {
    const std::string object =
        compiled(newest_nvcc(), "tuned.o", {"-arch=sm_90", "-std=c++17", "-DRECORDED", "-c", "tuned.cu"});
    return compiled("g++", "tuned", Words{object} + executing_flags() + attach_flags());
  }

  [[nodiscard]] Ran start(const Words& command) const {
    Variables all = variables_;
    all.insert({"KILN_CACHE_DIR", scratch_ / "cache"});
    return run(command, all, scratch_.path());
  }

  /// The application's output is among the errors.
  Json tune(const std::string& job, const Words& flags = {"--budget", "24"}) {
    last_ = start(Words{"kiln", "tune", "--json", "--out", "site.json"} + flags + Words{"--", application(), job});
    EXPECT_EQ(last_.code, 0) << last_.err;
    return Json::parse(last_.out, nullptr, false);
  }

  [[nodiscard]] Json variants_of(const std::string& key) const {
    return Json::parse(scratch_.read("site.json"), nullptr, true, true)
        .value(Json::json_pointer("/targets/sm_90/" + key + ".variants"), Json::array());
  }

  [[nodiscard]] static std::string remarks_on(const Json& summary, const std::string& name) {
    for (const Json& kernel : summary.at("kernels"))
      if (kernel["name"] == name) return kernel["remarks"].dump();
    return "it is not listed";
  }

  /// The kernels that a run launches with these variants of `stir`.
  [[nodiscard]] Ran launches_with(const std::string& file, const std::string& job) {
    variables_["KILN_CONFIG"] = scratch_.write("site.json", file);
    variables_["STAND_IN_SHOW"] = "1";
    return start({application(), job});
  }

  Scratch scratch_;
  Variables variables_ = executing_node();
  Ran last_;
};

TEST_F(Tuning, EachProblemSizeGetsAVariantAndEveryRunHasTheApplicationsOwnOutput) {
  const Json summary = tune("sizes", {"--budget", "260", "--report", "tuning.html"});
  expect_whole_runs(last_.err, start({application(), "sizes"}).out);
  EXPECT_EQ(summary["gain"], 2);
  EXPECT_EQ(summary["current_time"], 48);
  const Json variants = variants_of("stir");
  ASSERT_EQ(variants.size(), 2) << variants;
  EXPECT_THAT((std::set<Json>{variants[0]["arguments"], variants[1]["arguments"]}),
              ElementsAre(Json::parse(R"({"1+8": 64, "1+12": 4951, "1+16": 8})"),
                          Json::parse(R"({"1+8": 128, "1+12": 4952, "1+16": 8})")));
  EXPECT_THAT(scratch_.read("tuning.html"),
              AllOf(HasSubstr("2.00 times as fast"), HasSubstr("<td>stir</td>"), HasSubstr("100.0%")));
  EXPECT_THAT(start({"kiln", "explain", application(), "--config", "site.json"}).out,
              AllOf(HasSubstr("stir.variants"), HasSubstr(R"("1+12": 4952)")));
  EXPECT_EQ(start({"kiln", "selftest", application(), "--config", "site.json"}).code, 0);
  for (const auto& entry : std::filesystem::directory_iterator(scratch_.path()))
    EXPECT_THAT(entry.path().string(), Not(HasSubstr("journal")));
}

TEST_F(Tuning, TheOutputsPathMayHaveAColon) {
  (void)scratch_.write("run:1/site.json", "{}");
  const Ran ran =
      start({"kiln", "tune", "--json", "--budget", "24", "--out", "run:1/site.json", "--", application(), "small"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_EQ(Json::parse(ran.out)["gain"], 2);
  EXPECT_THAT(scratch_.read("run:1/site.json"), HasSubstr("stir.variants"));
}

TEST_F(Tuning, TheSavedMemoryIsOnTheHostWhereTheDeviceHasNoRoom) {
  variables_["STAND_IN_FREE"] = "0";
  EXPECT_EQ(tune("small")["gain"], 2);
  expect_whole_runs(last_.err, start({application(), "small"}).out);
}

TEST_F(Tuning, OtherThreadsWaitForAReplay) {
  EXPECT_EQ(tune("threads", {"--budget", "150"})["improved"], true);
  expect_whole_runs(last_.err, start({application(), "threads"}).out);
}

TEST_F(Tuning, ASecondInputAddsItsVariantsAndKeepsTheRestOfTheFile) {
  (void)scratch_.write("site.json", "// Ours.\r\n{\"set\": {\"scale.min_blocks\": 1}}\r\n");
  for (const char* job : {"small", "large", "small"}) EXPECT_EQ(tune(job)["gain"], 2) << job;
  EXPECT_EQ(tune("large", {"--budget", "1"})["improved"], false);
  EXPECT_EQ(variants_of("stir").size(), 2);
  const std::string file = scratch_.read("site.json");
  EXPECT_THAT(file, StartsWith("// Ours.\r\n{\"set\": {\"scale.min_blocks\": 1}"));
  EXPECT_EQ(times_in(file, "\n"), times_in(file, "\r\n"));
}

TEST_F(Tuning, TheBudgetGoesToTheSlowestKernelFirst) {
  const Json summary = tune("both");
  EXPECT_EQ(summary["kernels"][0]["name"], "stir");
  EXPECT_EQ(summary["evaluations"], 24);
  EXPECT_THAT(remarks_on(summary, "scale"), HasSubstr("the budget is spent"));
}

TEST_F(Tuning, WhatCannotBeReplayedIsLeftAloneWithTheReason) {
  const Json summary = tune("unsafe", {});
  expect_whole_runs(last_.err, start({application(), "unsafe"}).out);
  EXPECT_THAT(remarks_on(summary, "speak"), HasSubstr("it prints"));
  EXPECT_THAT(remarks_on(summary, "scale"), HasSubstr("the host's memory"));
  EXPECT_THAT(remarks_on(summary, "await_flag"), HasSubstr("may wait for another stream"));
  EXPECT_THAT(remarks_on(summary, "add_up"), HasSubstr("captured into a graph"));
  EXPECT_EQ(scratch_.read("site.json"), "{}\n");
}

TEST_F(Tuning, ALaunchThatDoesNotEndAloneIsLeftAloneAndTheOthersAreTuned) {
  variables_["STAND_IN_FAULT"] = "waits";
  EXPECT_THAT(remarks_on(tune("both", {"--hang-limit", "2"}), "scale"), HasSubstr("waits for another stream"));
  EXPECT_EQ(variants_of("stir").size(), 1);
}

TEST_F(Tuning, AKernelThatDoesNotRepeatItsOutputGetsBoundsOnly) {
  EXPECT_THAT(remarks_on(tune("atomic"), "add_up"), HasSubstr("does not repeat its own output"));
  ASSERT_EQ(variants_of("add_up").size(), 1);
  for (const char* key : {"arguments", "grid", "hint"}) EXPECT_FALSE(variants_of("add_up")[0].contains(key)) << key;
}

TEST_F(Tuning, NothingIsBakedWhereTheInputCouldNotShowOtherRounding) {
  EXPECT_THAT(remarks_on(tune("exact"), "blend"), HasSubstr("this input would not show that"));
  EXPECT_EQ(remarks_on(tune("inexact"), "blend"), "[]");
}

TEST_F(Tuning, ReplaysThatChangeTheApplicationsEndWinNothingAndAPlainRunComesLast) {
  variables_["STAND_IN_FAULT"] = "hides";
  EXPECT_THAT(tune("scale")["remarks"].dump(), HasSubstr("the run with the replays differed"));
  EXPECT_THAT(variants_of("scale"), IsEmpty());
  EXPECT_THAT(last_.err.substr(last_.err.rfind("without the result")), HasSubstr("counted 0"));
}

TEST_F(Tuning, AKernelWhoseHandleIsTakenIsLeftAlone) {
  EXPECT_THAT(remarks_on(tune("handle"), "add_up"), HasSubstr("takes its handle"));
}

TEST_F(Tuning, AFasterCandidateThatChangesOneBitIsRejected) {
  EXPECT_EQ(tune("scale")["gain"], 2);
  std::filesystem::remove(scratch_ / "site.json");
  variables_["STAND_IN_FAULT"] = "rounds";
  const Json summary = tune("scale");
  expect_whole_runs(last_.err, start({application(), "scale"}).out);
  EXPECT_GT(summary["outcomes"]["wrong_output"], 0);
  EXPECT_EQ(summary["improved"], false);
}

TEST_F(Tuning, AWinnerGoesIfTheWholeApplicationDiffersOrIsNoFaster) {
  for (const auto& [fault, why] :
       {std::pair("rounds later", "the whole application differs in copy 2"), {"slow later", "it was no faster"}}) {
    variables_["STAND_IN_FAULT"] = fault;
    EXPECT_THAT(remarks_on(tune("both", {"--budget", "150"}), "scale"), HasSubstr(why));
    EXPECT_THAT(variants_of("scale"), IsEmpty());
    EXPECT_EQ(variants_of("stir").size(), 1);
  }
}

TEST_F(Tuning, ACandidateThatCrashesOrHangsLosesNothing) {
  for (const auto& [fault, outcome] : {std::pair("crashes", "crashed"), {"hangs", "hung"}}) {
    variables_["STAND_IN_FAULT"] = fault;
    const Json summary = tune("both", {"--budget", "150", "--hang-limit", "2"});
    EXPECT_EQ(summary["outcomes"][outcome], 1) << last_.err;
    EXPECT_EQ(summary["gain"], 2);
    EXPECT_EQ(times_in(last_.err, "tuning stir"), 1);
  }
}

TEST_F(Tuning, AnInterruptionKeepsWhatHasWonAndTheSameCommandGoesOn) {
  variables_["STAND_IN_FAULT"] = "interrupts";
  const Ran stopped = start({"kiln", "tune", "--out", "site.json", "--budget", "150", "--", application(), "both"});
  EXPECT_EQ(stopped.code, 130) << stopped.err;
  EXPECT_EQ(variants_of("stir").size(), 1);
  EXPECT_THAT(variants_of("scale"), IsEmpty());
  // With a budget of two each, only the journal knows a winner.
  EXPECT_GT(tune("both", {"--budget", "2"})["evaluations"], 60);
  EXPECT_EQ(variants_of("stir").size(), 1);
}

TEST_F(Tuning, AnApplicationThatLaunchesNothingOrFailsIsNotTuned) {
  const Ran idle = start({"kiln", "tune", "--", application(), "nothing"});
  EXPECT_EQ(idle.code, 2);
  EXPECT_THAT(idle.err, HasSubstr("saw none of its kernels run"));
  EXPECT_EQ(start({"kiln", "tune", "--", "sh", "-c", application() + " small; exit 5"}).code, 5);
  (void)scratch_.write("notes.txt", "mine");
  EXPECT_EQ(start({"kiln", "tune", "--out", "notes.txt", "--", application(), "small"}).code, 2);
  EXPECT_EQ(scratch_.read("notes.txt"), "mine");
}

TEST_F(Tuning, TheFirstVariantThatMatchesServesALaunchAndTheKernelAllOthers) {
  const Ran ran = launches_with(R"({"set": {"stir.variants": [
      {"threads": 64, "grid": 2, "arguments": {"2": 3}}, {"threads": 64, "arguments": {"1+8": 64}}, {"threads": 32}]}})",
                                "sizes");
  EXPECT_EQ(times_in(ran.out, "stir$variant0\n"), 1) << ran.err;
  EXPECT_EQ(times_in(ran.out, "stir$variant1\n"), 12);
  EXPECT_EQ(times_in(ran.out, "stir\n"), 11);
}

TEST_F(Tuning, AttributesReachEachVariantAndAGraphOrAHandleGetsNone) {
  const std::string file = R"({"set": {"add_up.variants": [{"threads": 32}]}})";
  EXPECT_THAT(launches_with(file, "attribute").out,
              StartsWith("add_up gets 7\nadd_up$built gets 7\nadd_up$variant0 gets 7\nadd_up$variant0\n"));
  for (const char* job : {"unsafe", "handle"})
    EXPECT_THAT(launches_with(file, job).out, AllOf(HasSubstr("add_up\n"), Not(HasSubstr("$"))));
}

TEST_F(Tuning, EachKindOfGpuHasItsOwnVariants) {
  variables_["STAND_IN_GPUS"] = "90:H100,89:L4";
  const std::string object =
      compiled(newest_nvcc(), "two.o",
               {"-gencode=arch=compute_89,code=[sm_89,compute_89]", "-gencode=arch=compute_90,code=[sm_90,compute_90]",
                "-std=c++17", "-DRECORDED", "-c", "tuned.cu"});
  const std::string program = compiled("g++", "two", Words{object} + executing_flags() + attach_flags());
  variables_["KILN_CONFIG"] =
      scratch_.write("site.json", R"({"targets": {"sm_89": {"scale.variants": [{"threads": 32}]}}})");
  variables_["STAND_IN_SHOW"] = "1";
  EXPECT_THAT(start({program, "scale"}).out, StartsWith("scale\n"));
  variables_["STAND_IN_DEVICE"] = "1";
  EXPECT_THAT(start({program, "scale"}).out, StartsWith("scale$variant0\n"));
}

TEST_F(Tuning, VariantsFromAnotherGpuOrOtherCodeAreSaidToBeStale) {
  tune("small");
  const std::string file = scratch_.read("site.json");
  EXPECT_EQ(launches_with(file, "small").err, "");
  EXPECT_THAT(launches_with(replace_all(file, "H100", "A2"), "small").err, HasSubstr("measured on A2, not H100"));
  const std::string code = Json::parse(file)["tuned"]["sm_90"]["source"];
  EXPECT_THAT(launches_with(replace_all(file, code, "stir:other"), "small").err,
              HasSubstr("before the kernels' source changed"));
}

TEST_F(Tuning, OnlyVariantsThatWereMeasuredWithOtherCodeAreRemoved) {
  const auto start_from = [&](const std::string& source) {
    (void)scratch_.write("site.json",
                         R"({"set": {"scale.variants": [{"threads": 7}]}, "tuned": {"sm_90": {"source": ")" + source +
                             "\"}}}");
  };
  start_from("stir:other");
  EXPECT_THAT(tune("scale")["remarks"], IsEmpty());
  EXPECT_EQ(variants_of("scale").size(), 2);

  start_from("scale:other");
  variables_["STAND_IN_FAULT"] = "slow later";
  EXPECT_THAT(tune("scale")["remarks"].dump(), HasSubstr("the earlier variants of scale"));
  EXPECT_THAT(start({"kiln", "explain", application(), "--config", "site.json"}).out, Not(HasSubstr("variants")));
}

TEST_F(Tuning, AVariantIsTheSameHoweverItIsSpelled) {
  (void)scratch_.write("site.json", R"({"set": {"stir": {"variants": [
      {"hint": "Prefetch", "arguments": {"2": 4294967295, "1 + 8": "64.0"}, "threads": ["64", 1], "bake": "FALSE"}]}}})");
  EXPECT_THAT(start({"kiln", "explain", application(), "--config", "site.json"}).out,
              HasSubstr(R"({"threads": 64, "arguments": {"1+8": 64, "2": -1}, "bake": false, "hint": "prefetch"})"));
}

TEST_F(Tuning, AVariantIsCheckedAgainstTheKernel) {
  for (const auto& [variant, error] : std::map<std::string, std::string>{
           {R"({"threads": 64, "arguments": {"3": 1}})", "argument 3, but the kernel has 2 parameters"},
           {R"({"threads": 64, "arguments": {"1+9": 1}})", "reads no scalar there"},
           {R"({"threads": 64, "arguments": {"2": 0.5}})", "an integer of 32 bits"},
           {R"({"threads": 64, "arguments": {"2": 4294967296}})", "an integer of 32 bits"},
           {R"({"threads": 64, "arguments": {"2": 1, "2+0": 1}})", "set twice"},
           {R"({"threads": 64, "arguments": {"step": 1}})", "names no argument"},
           {R"({"threads": [64, 64]})", "does not allow such a block"},
           {R"({"threads": 1024, "min_blocks": 3})", "so many resident blocks"},
           {R"({"threads": 64, "hint": "--use_fast_math"})", "is no hint"},
           {R"({"thread": 64})", "unknown key"},
           {R"({"grid": 1})", "needs \"threads\""}}) {
    const Ran ran = launches_with(R"({"set": {"stir.variants": [)" + variant + "]}}", "small");
    EXPECT_EQ(ran.code, 2) << variant;
    EXPECT_THAT(ran.err, AllOf(HasSubstr("site.json:1:"), HasSubstr(error)));
    EXPECT_NE(start({"kiln", "selftest", application(), "--config", "site.json"}).code, 0) << variant;
  }
}

class TuningConstants : public Tuning {
protected:
  [[nodiscard]] std::string application() const override {
    static const Project project;
    if (std::filesystem::exists(project / "app")) return project / "app";
    project.write("tiles.cu", read_file(source_path("tests/integration/attach/apps/tiles.cu")).value());
    project.write("execution.hpp",
                  read_file(source_path("tests/integration/attach/stand_in/gpu/execution.hpp")).value());
    project.write("app.json", R"({"name": "tiles", "constants": {
        "tile": {"default": 64, "values": [16, 64, 128, 256], "tune": true},
        "order": {"default": 0, "values": [0, 1], "tune": true}}})");
    const std::string object = project.compile(newest_nvcc(), "tiles.cu", {"-DSTAND_IN", "-std=c++17"});
    EXPECT_EQ(project.launch("g++", Words{object, "-o", project / "app"} + executing_flags()).err, "");
    return project / "app";
  }
};

TEST_F(TuningConstants, ACandidateIsARunThatHasToEndAlikeAndCopyBackTheSame) {
  (void)scratch_.write("site.json", R"({"set": {"fill.variants": [{"threads": 64}]}})");
  const Json exact = tune("", {"--report", "tuning.html"});
  EXPECT_THAT(exact["remarks"].dump(), HasSubstr("the earlier variants of fill"));
  EXPECT_THAT(scratch_.read("site.json"), HasSubstr(R"("fill.variants": [])"));
  EXPECT_EQ(exact["best"], Json::parse(R"({"order": 0, "tile": 128})"));
  EXPECT_EQ(exact["gain"], 2);
  EXPECT_THAT(scratch_.read("tuning.html"), AllOf(HasSubstr("exit code 7"), HasSubstr("copy 1 from the device")));
  EXPECT_THAT(scratch_.read("site.json"), HasSubstr(R"("tile": 128)"));

  std::filesystem::remove(scratch_ / "site.json");
  EXPECT_EQ(tune("", {"--tolerance", "1e-5"})["best"], Json::parse(R"({"order": 1, "tile": 128})"));
}

TEST_F(TuningConstants, WithNothingToCompareTheyAreLeftAlone) {
  const Json summary = tune("silent");
  EXPECT_THAT(summary["remarks"].dump(), HasSubstr("it copies nothing from the device"));
  EXPECT_THAT(summary["best"], IsEmpty());
}

class TuningOnAGpu : public Tuning {
protected:
  void SetUp() override {
    KILN_SKIP_IF(why_no("nvcc13") + why_no_device(Backend::cuda));
    variables_.clear();
  }
  [[nodiscard]] std::string application() const override {
    return compiled("nvcc13", "tuned",
                    Words{"-O3", "-arch=" + Device::gpu().target().architecture(), "tuned.cu"} + flags_);
  }

  Words flags_ = attach_flags();
};

TEST_F(TuningOnAGpu, EveryRunHasTheApplicationsOwnOutputHoweverItIsLinked) {
  for (const Words& flags :
       {attach_flags(), attach_flags() + Words{"-rdc=true", "-default-stream=per-thread"}, Words{"-cudart=shared"}})
    for (const char* job : {"sizes", "threads"}) {
      flags_ = flags;
      std::filesystem::remove(scratch_ / "site.json");
      const Json summary = tune(job, {});
      expect_whole_runs(last_.err, start({application(), job}).out);
      EXPECT_GT(summary["outcomes"]["timed"], 2) << last_.err;
      EXPECT_EQ(summary["outcomes"].size() - summary["outcomes"].count("abandoned") -
                    summary["outcomes"].count("compile_failed"),
                2)
          << summary["outcomes"];
    }
}

TEST_F(TuningOnAGpu, AVariantComputesWhatTheKernelDoes) {
  const std::string plain = start({application(), "sizes"}).out;
  for (const char* hint : {"none", "no_unroll", "spill_to_shared", "prefetch", "streaming_stores"}) {
    const Ran ran = launches_with(R"({"set": {"stir.variants": [{"threads": 64, "grid": 512, "max_registers": 24,
        "arguments": {"1+8": 32768, "1+12": 4951, "1+16": 8, "2": 5}, "hint": ")" +
                                      std::string(hint) + "\"}]}}",
                                  "sizes");
    EXPECT_EQ(ran.out, plain) << ran.err;
  }
}

TEST_F(TuningOnAGpu, ABakedDivisorGivesTheSameQuotients) {
  const std::string plain = start({application(), "divide"}).out;
  Words variants;
  for (const int divisor : {1, 7, 64, 1000, 2147483647})
    variants.push_back(
        fmt::format(R"({{"threads": 64, "arguments": {{"2": {0}, "3": {0}, "4": {0}, "5": {0}}}}})", divisor));
  const Ran ran = launches_with(R"({"set": {"divide.variants": [)" + join(variants, ",") + "]}}", "divide");
  EXPECT_THAT(plain, HasSubstr("quotients"));
  EXPECT_EQ(ran.out, plain) << ran.err;
}

TEST_F(TuningOnAGpu, WhatCannotBeReplayedIsLeftAlone) {
  const Json summary = tune("unsafe", {});
  EXPECT_EQ(summary["evaluations"], 0);
  EXPECT_THAT(remarks_on(summary, "scale"), HasSubstr("the host's memory"));
  EXPECT_THAT(remarks_on(tune("atomic"), "add_up"), HasSubstr("does not repeat its own output"));
  EXPECT_THAT(remarks_on(tune("exact"), "blend"), HasSubstr("this input would not show that"));
  EXPECT_THAT(remarks_on(tune("inexact"), "blend"), Not(HasSubstr("this input would not show that")));
}

} // namespace
} // namespace kiln::testing
