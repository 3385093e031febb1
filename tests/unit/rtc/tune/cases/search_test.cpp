#include "rtc/tune/search/search.hpp"

#include "rtc/tune/measure.hpp"
#include "tests/support/support.hpp"

#include <cmath>
#include <random>
#include <set>

namespace kiln::tuning {
namespace {

using Cost = std::function<std::optional<double>(const Point&)>;

double best_found(TuneStrategy strategy, const Space& space, const Cost& cost, int evaluations, std::uint64_t seed) {
  const auto search = make_search(strategy, space, seed);
  double best = HUGE_VAL;
  for (; evaluations > 0; --evaluations) {
    const Point point = search->propose().value();
    EXPECT_TRUE(space.allows(point));
    search->observe(point, cost(point));
    best = std::min(best, cost(point).value_or(HUGE_VAL));
  }
  return best;
}

TEST(TuneSearch, EveryStrategyProposesEachAllowedPointOnceAndThenEnds) {
  const Space space{{Axis("a", 1, 6, 1), Axis("b", {"x", "y", "z"})},
                    [](const Point& point) { return point[0] != point[1]; }};
  for (const TuneStrategy strategy : {TuneStrategy::model, TuneStrategy::random, TuneStrategy::exhaustive}) {
    const auto search = make_search(strategy, space, 3);
    search->reserve({5, 0});
    std::set<Point> seen{{5, 0}};
    std::optional<Point> ahead = search->propose();
    while (const std::optional<Point> point = std::exchange(ahead, search->propose())) {
      EXPECT_TRUE(space.allows(*point) && seen.insert(*point).second);
      search->observe(*point, (*point)[1] == 2 ? std::nullopt : std::optional(1.0 + static_cast<double>((*point)[0])));
    }
    EXPECT_EQ(seen.size(), 15U);
  }
}

TEST(TuneSearch, TheModelBeatsChanceAmongATrillionPoints) {
  Space space{.allows = [](const Point& point) { return (point[0] + point[1]) % 3 != 0; }};
  for (const char* name : {"a", "b", "c", "d"}) space.axes.emplace_back(name, 1, 1000, 1);
  ASSERT_EQ(space.size(), 1e12);
  const Cost bowl = [](const Point& point) -> std::optional<double> {
    if (point[3] > 900) return std::nullopt;
    double time = 1;
    for (std::size_t axis = 0; axis < point.size(); ++axis)
      time += std::pow((static_cast<double>(point[axis]) - 170.0 * static_cast<double>(axis + 1)) / 300, 2);
    return time;
  };
  const double by_model = best_found(TuneStrategy::model, space, bowl, 60, 1);
  EXPECT_LT(by_model, 1.1);
  EXPECT_LT(by_model, best_found(TuneStrategy::random, space, bowl, 60, 1));
}

TEST(TuneSearch, FindsAllowedPointsThatChanceWouldNeverHit) {
  Space space{.allows = [](const Point& point) { return std::ranges::count(point, 50) >= 5; }};
  space.axes.assign(6, Axis("any", 0, 99, 1));
  const auto search = make_search(TuneStrategy::model, space, 1);
  search->observe(Point(6, 50), 1.0);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(space.allows(search->propose().value()));
}

TEST(TuneSearch, AnAxisMaySpanEveryInt64) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Axis axis("wide", Limits::min(), Limits::max(), 2);
  EXPECT_EQ(axis.value(axis.size() - 1), Value(Limits::max() - 1));
  EXPECT_EQ(axis.value(axis.find("-6").value()), Value(std::int64_t{-6}));
  EXPECT_FALSE(axis.find("7"));
}

TEST(TuneFinal, NoiseDoesNotWinButARealGainDoes) {
  std::mt19937 random(1);
  const auto times = [&](double mean, double noise) {
    std::vector<double> rounds(30);
    for (double& time : rounds) time = mean * (1 + noise * static_cast<double>(random() % 1000) / 1000);
    return rounds;
  };
  int lucky = 0;
  for (int duel = 0; duel < 500; ++duel) {
    lucky += beats(times(1, 0.3), times(1, 0.3), 0.02) ? 1 : 0;
    EXPECT_TRUE(beats(times(0.9, 0.05), times(1, 0.05), 0.02));
    EXPECT_FALSE(beats(times(0.99, 0.001), times(1, 0.001), 0.02));
  }
  EXPECT_LE(lucky, 2);
}

} // namespace
} // namespace kiln::tuning
