#include "tests/support/support.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

/// As Kernel Tuner leaves it when it is interrupted. The optimum is 1.5, at block 96 and layout "soa".
std::string interrupted_recording() {
  std::string text = R"({"device_name": "<GPU>", "kernel_name": "k", "tune_params_keys": ["block", "layout", "scale"],
"tune_params": {"block": [32, 64, 96, 128, 160, 192, 224, 256, 288], "layout": ["aos", "soa"], "scale": [0.5]},
"cache": {)";
  for (int block = 32; block <= 256; block += 32)
    for (const std::string_view layout : {"aos", "soa"})
      text += fmt::format(
          "\n"
          R"("{0},{1},0.5": {{"block": {0}, "layout": "{1}", "scale": 0.5, "time": {2}, "times": [NaN], "note": "NaN \" {{"}},)",
          block, layout,
          block == 256 ? R"("CompilationFailedConfig")"
                       : fmt::format("{}", std::abs(block - 96) + (layout == "soa" ? 1.5 : 4)));
  return text;
}

TEST(TuneReplay, ReadsWholeAndInterruptedFilesAlike) {
  const Scratch scratch;
  const std::string cut = interrupted_recording();
  for (const std::string& text : {cut, cut.substr(0, cut.size() - 1) + "}\n}\n"}) {
    const Ran ran = run({"kiln", "tune", "--replay", scratch.write("space.json", text), "--budget", "99", "--json"});
    ASSERT_EQ(ran.code, 0) << ran.err;
    const auto result = nlohmann::json::parse(ran.out);
    EXPECT_EQ(result["best"], nlohmann::json({{"block", 96}, {"layout", "soa"}, {"scale", 0.5}}));
    EXPECT_EQ(result["best_time"], 1.5);
    EXPECT_EQ(result["evaluations"], 16);
    EXPECT_EQ(result["outcomes"]["compile_failed"], 2);
  }
}

TEST(TuneReplay, KeepsItsBudgetAndRepeatsItselfForASeed) {
  const Scratch scratch;
  const std::string file = scratch.write("space.json", interrupted_recording());
  const auto report = [&](const char* seed) {
    const Ran ran =
        run({"kiln", "tune", "--replay", file, "--budget", "9", "--seed", seed, "--report", scratch / "r.html"});
    EXPECT_THAT(ran.out, StartsWith("9 evaluations"));
    return scratch.read("r.html");
  };
  const std::string first = report("1");
  EXPECT_THAT(first, AllOf(HasSubstr("k on &lt;GPU&gt;"), HasSubstr("<svg"), Not(HasSubstr("nan"))));
  EXPECT_EQ(report("1"), first);
  EXPECT_NE(report("2"), first);

  const Ran two = run({"kiln", "tune", "--replay", file, "--budget", "2", "--strategy", "exhaustive", "--json"});
  EXPECT_EQ(nlohmann::json::parse(two.out)["best_time"], 65.5) << "it has seen times that it did not pay for";
}

TEST(TuneReplay, RefusesWhatIsNoRecording) {
  const Scratch scratch;
  const std::string keys = R"({"tune_params_keys": ["a"], "cache": )";
  for (const auto& [text, words] :
       std::vector<std::pair<std::string, std::string>>{{"", "ends too early"},
                                                        {"{\n\nnonsense}", "bad.json:3: error: this is not JSON"},
                                                        {"[1]", "tune_params_keys"},
                                                        {std::string(100'000, '['), "nested too deeply"},
                                                        {keys + "{", "has a \"time\""},
                                                        {keys + R"({"1": {"time": 2}}})", "has no \"a\""},
                                                        {keys + R"({"1": {"a": 1, "ti)", "ends too early"}}) {
    const Ran ran = run({"kiln", "tune", "--replay", scratch.write("bad.json", text)});
    EXPECT_EQ(ran.code, 2) << words;
    EXPECT_THAT(ran.err, HasSubstr(words));
  }
  EXPECT_EQ(run({"kiln", "tune", "--replay", scratch / "missing.json"}).code, 2);
  EXPECT_EQ(
      run({"kiln", "tune", "--replay", scratch.write("good.json", interrupted_recording()), "--budget", "0"}).code, 2);
  EXPECT_EQ(run({"kiln", "tune"}).code, 2);
}

} // namespace
} // namespace kiln::testing
