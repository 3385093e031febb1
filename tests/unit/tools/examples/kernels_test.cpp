#include "tests/unit/tools/examples/scene.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace tracker {
namespace {

using namespace kiln::testing;

std::vector<std::string> other_bounds() {
  return {
      "find_neighbours.threads=192",   "find_neighbours.min_blocks=2",           "find_neighbours.shared_candidates=9",
      "find_neighbours.unroll=8",      "find_neighbours.pad_candidates=true",    "find_neighbours.scan_unroll=4",
      "find_starts.threads=128",       "find_neighbours.storage=unsigned short", "fit_tracks.threads=64",
      "clean_links.items_per_thread=4"};
}

void expect_the_reference(const Scene& scene, const Reconstruction& result) {
  const std::vector<Link> neighbours = reference::find_neighbours(scene.detector, scene.event, 4);
  EXPECT_EQ(differences(result.neighbours, neighbours), 0U);
  EXPECT_EQ(differences(result.links, reference::clean_links(neighbours)), 0U);
  EXPECT_GE(efficiency(scene.event, result), 0.9);
}

void expect_a_good_fit(const Scene& scene, const Reconstruction& result) {
  double chi2 = 0;
  double freedom = 0;
  for (const Track& track : result.tracks) {
    const int particle = particle_of(scene.event, result.links, track);
    if (particle == noise || track.hits < 50) continue;
    EXPECT_NEAR(track.curvature, scene.event.particles[particle].curvature, 3e-5); // Of up to 1.7e-3.
    EXPECT_NEAR(track.tan_lambda, scene.event.particles[particle].tan_lambda, 5e-4);
    chi2 += track.chi2;
    freedom += 2 * track.hits - 5;
  }
  ASSERT_GT(freedom, 1000);
  EXPECT_NEAR(chi2 / freedom, 1, 0.1);
}

TEST(TrackerKernels, MatchTheReferenceAndFitTheSameBitsWhateverTheWarpSizeAndBounds) {
  const Scene scene(60'000);
  const Reconstruction result = scene.run("cpu");
  expect_the_reference(scene, result);
  expect_a_good_fit(scene, result);
  EXPECT_TRUE(identical(scene.run("cpu:warp64", other_bounds()), result));
}

TEST(TrackerKernels, KeepTheFirstCandidatesOfAFullWindowWhenValuesAreReadAtRunTime) {
  const Scene scene(20'000, {"max_candidates=8", "baked=false", "find_neighbours.shared_candidates=3",
                             "find_neighbours.pad_candidates=true"});
  const std::vector<Link> capped = reference::find_neighbours(scene.detector, scene.event, 2);
  EXPECT_EQ(differences(scene.run("cpu").neighbours, capped), 0U);
  EXPECT_GT(differences(reference::find_neighbours(Scene(20'000).detector, scene.event, 2), capped), 100U);
}

TEST(TrackerKernels, GiveTheBitsOfTheCpuOnAFullEventOnCuda) {
  KILN_NEEDS_DEVICE(kiln::Backend::cuda);
  const Scene scene(full_event_hits);
  const Reconstruction result = scene.run("native");
  expect_the_reference(scene, result);
  EXPECT_TRUE(identical(scene.run("native", other_bounds()), result));
  EXPECT_TRUE(identical(scene.run("native", {"baked=false"}), result));
  EXPECT_TRUE(identical(scene.run("cpu"), result));
  EXPECT_TRUE(identical(scene.run("cpu:warp64"), result));
}

TEST(TrackerKernels, BuildWithPlainNvccAfterGenerate) {
  if (std::string_view(KILN_TEST_NVCC).empty()) GTEST_SKIP() << "there is no nvcc";
  const Scratch scratch;
  const Ran generated = run({"kiln", "generate", source_path("params/tracker.json"), "--target", "sm_90", "--out",
                             scratch / "generated", "--json"});
  ASSERT_EQ(generated.code, 0) << generated.err;
  std::string unit;
  for (const char* name : {"neighbours.cu", "clean.cu", "starts.cu", "fit.cu"})
    unit += "#include \"" + (source_path("kernels/tracker") / name).string() + "\"\n";

  auto command = nlohmann::json::parse(generated.out)["flags"]["find_neighbours"].get<std::vector<std::string>>();
  command.insert(command.begin(), {KILN_TEST_NVCC, "--cubin", "-Werror", "all-warnings", scratch.write("all.cu", unit),
                                   "-o", scratch / "all.cubin"});
  const Ran built = run(command);
  ASSERT_EQ(built.code, 0) << built.err;
  for (const char* name : step_names) EXPECT_THAT(scratch.read("all.cubin"), HasSubstr(name));
}

TEST(TrackerDefaults, HoldWithTheSiteFileOnEveryArchitecture) {
  for (const char* target :
       {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_120", "gfx906", "gfx908", "gfx90a",
        "gfx942", "gfx1030", "gfx1100", "gfx1100:warp64", "cpu", "cpu:warp64"}) {
    kiln::Settings settings(defaults(), kiln::Target(target));
    EXPECT_NO_THROW(settings.check()) << target;
    EXPECT_NO_THROW(settings.apply_file(source_path("params/tracker.site.json")).check()) << target;
    EXPECT_EQ(settings.value<int>("clean_links.threads"), settings.value<int>("find_starts.threads"));
  }
}

class TrackerTarget : public ::testing::TestWithParam<const char*> {};

TEST_P(TrackerTarget, CompilesWithNoWarningOrSpill) {
  const kiln::Target target(GetParam());
  KILN_NEEDS_COMPILER(target.backend());
  const kiln::Image image = kiln::compile(kiln::Settings(defaults(), target));
  EXPECT_THAT(image.kernels(), SizeIs(step_names.size()));
  for (const kiln::Diagnostic& warning : image.warnings()) ADD_FAILURE() << warning.text();
  for (const kiln::CompiledKernel& kernel : image.kernels()) EXPECT_EQ(kernel.resources.spill_bytes, 0) << kernel.name;
}

INSTANTIATE_TEST_SUITE_P(Gpus, TrackerTarget, ::testing::Values("sm_90", "gfx90a", "gfx1100"));

} // namespace
} // namespace tracker
