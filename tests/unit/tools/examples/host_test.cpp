#include "tests/unit/tools/examples/scene.hpp"

#include <cmath>

namespace tracker {
namespace {

TEST(TrackerSimulation, GivesTheSameEventOnEveryMachine) {
  const Scene scene(30'000);
  EXPECT_EQ(scene.event.hits.size(), 30'000U);
  EXPECT_EQ(digest(scene.event.hits), "4b48f0d5b520ac1e");
  EXPECT_NE(digest(simulate(scene.detector, 30'000, 2).hits), digest(scene.event.hits));
}

TEST(TrackerSimulation, RefusesRowsThatDoNotRise) {
  kiln::Settings settings(defaults(), kiln::Target("cpu"));
  auto rows = settings.value<std::vector<float>>("row_x");
  rows[7] = rows[6];
  EXPECT_EQ(
      kiln::testing::thrown<kiln::InputError>([&] { return Detector(settings.set("row_x", rows)); }).diagnostic().key,
      "row_x");
}

TEST(TrackerReference, FindsWithItsGridWhatItFindsByTestingWholeRows) {
  // With no cap on the candidates, their order cannot matter.
  const Scene gridded(20'000, {"max_candidates=128"});
  const Scene whole_rows(20'000, {"max_candidates=128", "y_bins=1", "z_bins=1"});
  const auto triplets = [](const Scene& scene) {
    const std::vector<Hit>& hits = scene.event.hits;
    const std::vector<Link> links = reference::find_neighbours(scene.detector, scene.event, 2);
    std::vector<std::array<float, 3>> found;
    for (std::size_t hit = 0; hit < hits.size(); ++hit)
      if (links[hit].up != no_hit) found.push_back({hits[links[hit].down].y, hits[hit].y, hits[links[hit].up].y});
    std::ranges::sort(found);
    return found;
  };
  const auto expected = triplets(whole_rows);
  EXPECT_GT(expected.size(), 15'000U);
  EXPECT_TRUE(triplets(gridded) == expected);
}

TEST(TrackerEfficiency, CountsOnlyPureChainsThatFitWell) {
  Event event;
  event.particles.resize(4);
  Reconstruction result;
  const auto add_chain = [&](int particle, int strays, float chi2) {
    constexpr int length = 20;
    const int first = static_cast<int>(event.truth.size());
    for (int i = 0; i < length; ++i) {
      event.truth.push_back(i < strays ? noise : particle);
      result.links.push_back({i + 1 < length ? first + i + 1 : no_hit, no_hit});
    }
    result.tracks.push_back({first, length, 0, 0, 0, 0, 0, chi2});
  };
  add_chain(0, 2, 35);
  add_chain(0, 0, 35);
  add_chain(1, 3, 35);
  add_chain(2, 0, 200);
  add_chain(3, 0, NAN);
  EXPECT_EQ(efficiency(event, result), 0.25);
}

} // namespace
} // namespace tracker
