// An application as the program of explain, build, selftest and init.
#include "rtc/application/keys.hpp"
#include "src/support/text.hpp"
#include "tests/integration/attach/suite/fixture.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAreArray;

const Words all_keys{
    "each_Doubler", "each_launch_all_lambda1", "each_launch_all_lambda2", "hidden", "local", "local_2", "mix", "mix_2",
    "plain"};

std::string names_by(const std::string& compiler, const Words& flags) {
  const Words own = compiler == "hipcc" ? Words{"--offload-arch=gfx90a", "-w"} : Words{"--extended-lambda"};
  return compiled(compiler, "names", own + flags + Words{"names.cu", "second.cu"});
}

json printed_by(const Words& command) {
  const Ran ran = run(Words{"kiln"} + command, {{"KILN_NVCC", "/nowhere"}});
  EXPECT_EQ(ran.code, 0) << ran.err << ran.out;
  return json::parse(ran.out, nullptr, false);
}

Words keys_in(const json& kernels) {
  Words keys;
  for (const auto& [key, kernel] : kernels.items()) keys.push_back(key);
  return keys;
}

json row_of(const json& target, const std::string& kernel) {
  for (const json& row : target["kernels"])
    if (row["name"] == kernel) return row;
  return {};
}

void expect_refusal(const Words& command, const std::string& message) {
  const Ran ran = run(Words{"kiln"} + command);
  EXPECT_EQ(ran.code, 2) << join(command, " ");
  EXPECT_THAT(ran.err, HasSubstr(message));
}

class Applications : public ::testing::Test {
protected:
  void SetUp() override {
    KILN_SKIP_IF(why_no("nvcc13"));
    KILN_SKIP_IF(why_no(newest_nvcc()));
  }

  [[nodiscard]] static std::string names() {
    return names_by(newest_nvcc(), {"-arch=sm_90", "-lineinfo", "-Xlinker=-s"});
  }

  Scratch scratch_;
};

TEST_F(Applications, ExplainShowsEachKeyWithItsNameAndItsBoundsAsBuilt) {
  const json explained = printed_by({"explain", names(), "--set", "mix.threads=128", "--json"});
  EXPECT_THAT(keys_in(explained["kernels"]), ElementsAreArray(all_keys));
  EXPECT_EQ(explained["kernels"]["mix"],
            json::parse(R"json({"name": "mix(float*, int)", "built": {"threads": 256, "min_blocks": 2}})json"));
  EXPECT_EQ(explained["kernels"]["local_2"]["built"]["threads"], 64);
  EXPECT_EQ(explained["values"]["mix.threads"]["value"], 128);
  EXPECT_EQ(explained["values"]["mix.min_blocks"]["from"], "the build");
  EXPECT_THAT(run({"kiln", "explain", names()}).out,
              HasSubstr("mix is mix(float*, int), built with threads 256, min_blocks 2\nmix.threads "));
}

TEST_F(Applications, EveryCommandRefusesABoundAboveTheSources) {
  for (const char* command : {"explain", "build", "selftest"}) {
    expect_refusal({command, names(), "--set", "mix.threads=512"}, "its source has a launch bound of 256");
    expect_refusal({command, names(), "--set", "mxi.threads=64"}, "did you mean 'mix.threads'?");
    expect_refusal({command, names(), "--set", "math=fast"}, "math cannot be set in a compiled application");
    expect_refusal({command, names(), "--target", "sm_80"}, "none of its code runs on sm_80; it was built for sm_90");
  }
  expect_refusal({"emit", names(), "--kernel", "mix", "--target", "sm_90"}, "needs a defaults file with sources");
  expect_refusal({"explain", find_program("kiln")}, "this file has no CUDA or HIP kernel");
  expect_refusal({"explain", scratch_.write("lib.a", "!<arch>\n")}, "kiln reads no static library");
  expect_refusal({"build", names(), "--bundle", names()}, names());
}

TEST_F(Applications, TheSelfTestFindsDoublePrecisionByLine) {
  const json report = printed_by({"selftest", names(), "--json"});
  ASSERT_THAT(report["findings"], SizeIs(1));
  EXPECT_EQ(report["findings"][0]["rule"], "fp64");
  EXPECT_THAT(run({"kiln", "selftest", names()}).out, HasSubstr("apps/names.cu:7: warning: "));
  EXPECT_EQ(report["targets"][0]["kernels"].size(), all_keys.size());
}

TEST_F(Applications, InitPrintsAFileThatTakesBudgetsRangesAndValuesForEachTarget) {
  json defaults = printed_by({"init", names()});
  EXPECT_THAT(keys_in(defaults["kernels"]), ElementsAreArray(all_keys));
  EXPECT_EQ(defaults["kernels"]["mix"]["threads"], 256);
  defaults["kernels"]["mix"]["threads"] = {{"default", 256}, {"values", {64, 128, 256}}};
  defaults["targets"]["hopper"]["mix.threads"] = 128;
  const std::string file = scratch_.write("app.json", defaults.dump());
  EXPECT_EQ(row_of(printed_by({"build", file, "--json"})["targets"][0], "mix")["max_threads"], 128);
  EXPECT_EQ(printed_by({"selftest", file, "--sweep", "--json"})["targets"][0]["sweep"]["built"], 2);
  expect_refusal({"explain", names(), "--config", file, "--set", "mix.threads=32"}, "it must be one of 64, 128, 256");

  defaults["kernels"]["hidden"]["budget"]["registers"] = 1;
  const Ran ran = run({"kiln", "selftest", scratch_.write("app.json", defaults.dump())});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, HasSubstr("over its budget of 1"));
  defaults["kernels"]["hiden"] = json::object();
  expect_refusal({"explain", scratch_.write("app.json", defaults.dump())},
                 "has no kernel 'hiden'; did you mean 'hidden'?");
}

TEST_F(Applications, ABaselineShowsWhatAnOverrideCosts) {
  const std::string program = compiled(newest_nvcc(), "forms.o", {"-c", "-w", "-arch=sm_90", "forms.cu"});
  const std::string baseline = scratch_ / "baseline.json";
  ASSERT_EQ(run({"kiln", "selftest", program, "--set", "crowded.min_blocks=0", "--out", baseline}).code, 0);
  EXPECT_THAT(run({"kiln", "selftest", program, "--baseline", baseline}).out,
              AllOf(HasSubstr("crowded"), HasSubstr("[baseline]")));
}

TEST_F(Applications, AModuleOfAnUnknownFormIsNamedWithTheRemedy) {
  std::string bytes = read_file(names()).value();
  bytes[bytes.rfind("\x50\xed\x55\xba\x01\0\x10", bytes.npos, 7) + 4] = 9;
  const Ran ran = run({"kiln", "explain", scratch_.write("newer", bytes)});
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("a form that kiln does not know"), HasSubstr("-no-compress")));
}

struct Form {
  std::string compiler;
  Words flags;
  std::string target;
};

TEST(ApplicationForms, EachHasTheSameKeysAndTakesAnOverride) {
  const Words bitcode{"-Xclang", "-fembed-bitcode=all"};
  for (const auto& [compiler, flags, target] :
       {Form{"nvcc13", {"-arch=sm_90a", "-compress-mode=speed", "-Xfatbin=-compress-all"}, "sm_90a"},
        Form{"nvcc13", {"-arch=compute_80", "-no-compress"}, "sm_80"},
        Form{"nvcc13", {"-arch=sm_100f", "-rdc=true", "-Xcompiler=-fuse-ld=gold"}, "sm_100f"},
        Form{"nvcc12", {"-arch=sm_80", "-rdc=true", "-G"}, "sm_80"}, Form{"hipcc", bitcode, "gfx90a"},
        Form{"hipcc", bitcode + Words{"-fgpu-rdc"}, "gfx90a"}}) {
    KILN_SKIP_IF(why_no(compiler));
    if (compiler == "nvcc13" && newest_nvcc() != compiler) continue; // The sanitizers run with NVRTC 12.
    SCOPED_TRACE(compiler + " " + join(flags, " "));
    const std::string program = names_by(compiler, flags);
    const json kernels = printed_by({"explain", program, "--json"})["kernels"];
    EXPECT_THAT(keys_in(kernels), ElementsAreArray(all_keys));
    EXPECT_EQ(kernels["mix"]["built"][compiler == "hipcc" ? "waves_per_simd" : "min_blocks"], 2);
    const json built = printed_by({"build", program, "--set", "each_Doubler.threads=96", "--set",
                                   "mix.max_registers=32", "--json"})["targets"][0];
    EXPECT_EQ(built["target"], target);
    EXPECT_EQ(row_of(built, "each_Doubler")["max_threads"], 96);
    EXPECT_EQ(row_of(built, "mix")["max_threads"], 256);
    EXPECT_THAT(run({"kiln", "selftest", program}).out, HasSubstr("double-precision"));
  }
}

TEST(ApplicationForms, CodeWithoutItsIrNamesTheFlagToAdd) {
  for (const auto& [compiler, flags, remedy] :
       {Form{"nvcc13",
             {"-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_80,code=compute_80"},
             "-gencode arch=compute_90,code=compute_90"},
        Form{"nvcc12",
             {"-gencode=arch=compute_80,code=sm_86", "-gencode=arch=compute_86,code=compute_86"},
             "-gencode arch=compute_80,code=compute_80"},
        Form{"hipcc", {"--offload-arch=gfx90a"}, "-Xclang -fembed-bitcode=all"}}) {
    KILN_SKIP_IF(why_no(compiler));
    const std::string object = compiled(compiler, "second.o", flags + Words{"-c", "second.cu"});
    expect_refusal({"build", object, "--set", "local.threads=32"}, remedy);
    const json row = row_of(printed_by({"selftest", object, "--json"})["targets"][0], "local");
    EXPECT_GT(row["registers"], 0) << row;
  }
}

TEST(ApplicationForms, PtxasGetsTheOptionsThatTheBuildGaveIt) {
  KILN_SKIP_IF(why_no("nvcc13"));
  KILN_SKIP_IF(why_no(newest_nvcc()));
  for (const Words& link : {Words{"-c"}, Words{"-rdc=true"}}) {
    const std::string program =
        compiled(newest_nvcc(), "forms", link + Words{"-w", "-arch=sm_90", "-Xptxas=-O0", "forms.cu"});
    const std::string usual = compiled(newest_nvcc(), "forms.o", {"-c", "-w", "-arch=sm_90", "forms.cu"});
    const auto size_of = [](const std::string& file) {
      const Scratch out;
      EXPECT_EQ(run({"kiln", "build", file, "--set", "crowded.min_blocks=1", "--out", out.path()}).code, 0);
      return std::filesystem::directory_iterator(out / "sm_90")->file_size();
    };
    EXPECT_GT(size_of(program), size_of(usual) * 3 / 2);
  }
}

Words keys_of(const std::map<std::size_t, std::vector<rtc::application::ListedSymbol>>& modules) {
  Words keys;
  for (const auto& kernel : rtc::application::keyed_kernels(modules))
    keys.push_back(kernel.key + "*" + std::to_string(kernel.places.size()));
  return keys;
}

std::string key_of(const std::string& name) { return rtc::application::keyed_kernels({{0, {{"s", name}}}}).at(0).key; }

TEST(Keys, AnInstanceThatSeveralModulesHaveIsOneKernelAndAStaticOneIsNot) {
  const std::vector<rtc::application::ListedSymbol> both{{"a", "void each<int>()", true}, {"b", "own()", true}};
  EXPECT_THAT(keys_of({{0, both}, {1, both}, {2, {{"c", "own_2()"}}}}),
              ElementsAre("each_int*2", "own*1", "own_3*1", "own_2*1"));
}

TEST(Keys, AreReadableAndValid) {
  EXPECT_EQ(key_of("void a::each<a::Fit::run(int) const::{lambda(int, double&)#2}>(a::Fit)"), "each_run_lambda2");
  EXPECT_EQ(key_of("void each<Fit::operator()(int) const::{lambda()#1}>()"), "each_Fit_lambda1");
  EXPECT_EQ(key_of("void fill<(Mode)1, 4u>(int*)"), "fill_Mode_1_4u");
  EXPECT_EQ(key_of("threads()"), "kernel_threads");
  const std::string wide = "void each<" + std::string(300, 'A');
  EXPECT_THAT(key_of(wide + "1>()"), AllOf(SizeIs(120), StartsWith("each_AAA"), Not(key_of(wide + "2>()"))));
}

TEST(Keys, ASymbolThatIsTooLongToDemangleStillGivesItsNames) {
  EXPECT_EQ(key_of("_ZN3cub17CUB_300001_SM_9006detail6reduceINS1_6PolicyELi4EN36_GLOBAL__N__c2de202b_4_a_cu_"
                   "f339706e3SumES3_EEvT_"),
            "reduce_Policy_Sum");
}

} // namespace
} // namespace kiln::testing
