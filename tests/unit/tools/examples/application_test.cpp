#include "tests/unit/tools/examples/scene.hpp"

#include <nlohmann/json.hpp>

namespace tracker {
namespace {

using namespace kiln::testing;

Ran run_tracker(std::vector<std::string> arguments, const std::filesystem::path& directory = {}) {
  arguments.insert(arguments.begin(), {"tracker", "--hits", "20000", "--repeat", "1"});
  return run(arguments, {{"CUDA_VISIBLE_DEVICES", "-1"}, {"HIP_VISIBLE_DEVICES", "-1"}}, directory);
}

TEST(TrackerApplication, UsesTheCpuWithNoGpuCompilesOnlyOnceAndKeepsItsLinksWhenTuned) {
  const std::string site = source_path("params/tracker.site.json");
  const Ran first = run_tracker({"--config", site, "--json"});
  ASSERT_EQ(first.code, 0) << first.err;
  EXPECT_THAT(first.err, HasSubstr("using the CPU"));
  const auto cold = nlohmann::json::parse(first.out);
  EXPECT_EQ(cold["matches_reference"], true);
  EXPECT_GE(cold["efficiency"].get<double>(), 0.9);
  EXPECT_EQ(cold["compiled"], 4);

  const Ran second = run_tracker({"--config", site, "--target", "cpu"});
  EXPECT_THAT(second.out, AllOf(HasSubstr("0 compiled, 4 cached"), HasSubstr("match the host reference")));
  EXPECT_THAT(second.err, IsEmpty());

  const Scratch scratch;
  const Ran tuned = run_tracker({"--config", site, "--json", "--tune", "--tune-budget", "2"}, scratch.path());
  ASSERT_EQ(tuned.code, 0) << tuned.err;
  EXPECT_THAT(tuned.err, AllOf(HasSubstr("2 evaluations"), Not(HasSubstr("wrong output"))));
  EXPECT_EQ(nlohmann::json::parse(tuned.out)["tracks_digest"], cold["tracks_digest"]);
}

TEST(TrackerApplication, GivesTheDocumentedExitCodes) {
  const auto expect_failure = [](const std::vector<std::string>& arguments, int code, const std::string& words) {
    const Ran ran = run_tracker(arguments);
    EXPECT_EQ(ran.code, code) << words;
    EXPECT_THAT(ran.err, HasSubstr(words));
    EXPECT_THAT(ran.out, IsEmpty());
  };
  expect_failure({"--set", "min_hit=9"}, 2, "did you mean 'min_hits'");
  expect_failure({"--set", "max_candidates=41"}, 2, "unroll must divide the candidate cap");
  expect_failure({"--config", "no-such-file.json"}, 2, "no-such-file.json");
  expect_failure({"--target", "sm90x"}, 2, "sm90x");
  expect_failure({"--tune-budget", "5"}, 2, "--tune");
  expect_failure({"--target", "native"}, 3, "error");
}

} // namespace
} // namespace tracker
