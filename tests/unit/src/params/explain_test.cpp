#include "tests/unit/src/params/fixture.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

Ran run_explain(std::vector<std::string> arguments) {
  const Scratch scratch;
  scratch.write("demo.json", sample_defaults);
  scratch.write("mon \u00e9t\u00e9.json",
                R"({"set": {"unroll": 8}, "targets": {"device:*H100*": {"cut": 0.1}, "sm_150": {}}})");
  arguments.insert(arguments.begin(), {"kiln", "explain", "demo.json"});
  return run(arguments, {}, scratch.path());
}

TEST(Explain, JsonHasEveryValueAndItsOrigin) {
  const Ran ran = run_explain({"--target", "gfx90a", "--json", "--set", "row_x=0.1,inf", "--no-cache", "--jobs", "1"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const auto report = nlohmann::json::parse(ran.out);
  EXPECT_EQ(report.at("target"), "gfx90a");
  EXPECT_EQ(report.at("warp_size"), 64);
  const std::pair<const char*, const char*> values[] = {
      {"sort_hits", "true"},        {"storage", R"("float")"},
      {"row_x", R"([0.1,"inf"])"},  {"find.threads", "256"},
      {"find.waves_per_simd", "2"}, {"find.items", "4"},
      {"blur.threads", "[32,8]"},   {"decode.blocks", R"("8 * sm_count")"}};
  for (const auto& [name, value] : values) EXPECT_EQ(report.at("values").at(name).at("value").dump(), value);
  EXPECT_EQ(report.at("values").at("unroll").at("from"), "demo.json:27 (hip)");
}

TEST(Explain, AppliesFilesAndThenSingleValues) {
  const Ran ran = run_explain(
      {"--set", "unroll=1", "--config", "mon \u00e9t\u00e9.json", "--target", "sm_90", "--device-name", "NVIDIA H100"});
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.out, StartsWith("demo on sm_90 (NVIDIA H100), warp size 32\n"));
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("\nunroll +1 +--set\ncut +0.1 +mon \u00e9t\u00e9.json:1 \\(device:"));
  EXPECT_THAT(ran.out, Not(HasSubstr("waves_per_simd")));
  EXPECT_THAT(ran.err, HasSubstr("notice: the selector 'sm_150'"));
}

TEST(Explain, BadInputExitsWithTwoAndPrintsNoValues) {
  const std::pair<const char*, const char*> cases[] = {{"--set=unroll=3", "must divide"},
                                                       {"--set=find.threads=2048", "allows 1024"},
                                                       {"--set=nope=1", "unknown parameter"},
                                                       {"--config=none.json", "cannot read"},
                                                       {"--target=cpu", "one --target"},
                                                       {"--explain-misses", "--explain-misses"},
                                                       {"--set=find.variants=[]", "stand in an override file"}};
  for (const auto& [flag, message] : cases) {
    const Ran ran = run_explain({"--target", "sm_90", "--json", flag});
    EXPECT_EQ(ran.code, 2);
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
}

TEST(Explain, OnADeviceBlocksAreANumber) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  const Ran ran = run_explain({"--json"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_EQ(nlohmann::json::parse(ran.out).at("values").at("decode.blocks").at("value"),
            8 * Device::gpu().info().multiprocessors);
}

} // namespace
} // namespace kiln::testing
