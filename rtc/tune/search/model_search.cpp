#include "rtc/tune/search/features.hpp"
#include "rtc/tune/search/gaussian_process.hpp"
#include "rtc/tune/search/sampler.hpp"
#include "rtc/tune/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_set>

namespace kiln::tuning {
namespace {

struct Observation {
  Point point;
  double speed; ///< 1 / time, which spreads the fast points out and packs the slow ones together. 0: it failed.
};

struct Scored {
  Point point;
  double score;
  std::size_t arrival; ///< Breaks ties, so that a seed gives one search with any standard library.
};

double expected_improvement(const GaussianProcess::Prediction& prediction, double best) {
  const double z = (prediction.mean - best) / prediction.deviation;
  const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const double gain = prediction.deviation * (z * std::erfc(-z / std::numbers::sqrt2) / 2 + density);
  return std::isfinite(gain) ? gain : 0;
}

double deviation_of(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / count);
}

/// Bayesian optimisation. Candidates are drawn at random and from around the best points, so no list is needed.
class ModelSearch final : public Search {
public:
  ModelSearch(const Space& space, std::uint64_t seed)
      : sampler_(space, seed), features_(space), model_(features_.prior_weights()) {}

  std::optional<Point> propose() override {
    const auto working = std::ranges::count_if(observed_, [](const Observation& seen) { return seen.speed > 0; });
    std::optional<Point> point;
    if (working >= first_random) point = most_promising();
    if (!point) point = sampler_.draw_any();
    if (point) reserve(*point);
    return point;
  }

  [[nodiscard]] bool has_seen_all() const override { return sampler_.has_seen_all(); }

  void reserve(const Point& point) override {
    sampler_.take(point);
    pending_.push_back(point);
  }

  void observe(const Point& point, std::optional<double> time) override {
    sampler_.take(point);
    std::erase(pending_, point);
    const double speed = time ? 1 / std::max(*time, 1e-30) : 0;
    const auto place = std::ranges::upper_bound(observed_, speed, std::greater(), &Observation::speed);
    observed_.insert(place, {point, speed});
  }

private:
  static constexpr int first_random = 6;
  static constexpr std::size_t most_modelled = 200;
  static constexpr std::size_t most_pending = 48;

  void update_model() {
    // The cost is cubic, so a long search models its best points and an even spread of the others.
    const std::size_t count = std::min(observed_.size(), most_modelled);
    const std::size_t head = count / 2;
    const auto working = std::ranges::count_if(observed_, [](const Observation& seen) { return seen.speed > 0; });
    // A failure counts as slow, but not as so slow that it hides a fast neighbour.
    const double failed = observed_[(working - 1) * 3 / 4].speed;
    std::vector<float> rows;
    std::vector<double> targets;
    for (std::size_t i = 0; i < count; ++i) {
      const Observation& seen =
          observed_[i < head ? i : head + (i - head) * (observed_.size() - head) / (count - head)];
      features_.append(seen.point, rows);
      targets.push_back(std::sqrt((seen.speed > 0 ? seen.speed : failed) / observed_.front().speed));
    }
    spread_ = deviation_of(targets);
    // The weights move fast while there are few points, which is also when a step is cheap.
    if (count < 64 || proposals_ % 3 == 0) model_.learn(rows, targets, count < 64 ? 3 : 1);
    for (std::size_t i = pending_.size() - std::min(pending_.size(), most_pending); i < pending_.size(); ++i)
      features_.append(pending_[i], rows);
    model_.fit(rows, targets);
  }

  /// Adds those that were not scored in this step, and keeps `scored_` best first.
  void score(std::vector<Point> points) {
    std::erase_if(points,
                  [&](const Point& point) { return !sampler_.may_be_open(point) || !tried_.insert(point).second; });
    if (points.empty()) return;
    std::vector<float> rows;
    for (const Point& point : points) features_.append(point, rows);
    const std::vector<GaussianProcess::Prediction> predictions = model_.predict(rows);
    // Steps take turns. A bold one counts only a clear gain, and at first leans to powers of two; the other refines.
    const bool bold = proposals_ % 3 != 0;
    const double goal = bold ? 1 + spread_ : 1;
    const double leaning = (bold ? 200 : 20) / static_cast<double>(observed_.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double worth =
          expected_improvement(predictions[i], goal) * std::exp(-leaning * features_.oddness(points[i]));
      scored_.push_back({std::move(points[i]), worth, scored_.size()});
    }
    std::ranges::sort(scored_, {}, [](const Scored& one) { return std::pair(-one.score, one.arrival); });
  }

  /// The best open candidates. Constraints are checked only here, since that may cost more than a prediction.
  std::vector<Point> leaders(std::size_t count) {
    std::vector<Point> found;
    for (const Scored& candidate : scored_) {
      if (found.size() == count) break;
      if (sampler_.is_open(candidate.point)) found.push_back(candidate.point);
    }
    return found;
  }

  std::optional<Point> most_promising() {
    ++proposals_;
    update_model();
    std::vector<Point> candidates = leaders(32); // The runners-up of the last step.
    scored_.clear();
    tried_.clear();
    for (int i = 0; i < 100; ++i)
      if (auto point = sampler_.draw(2)) candidates.push_back(std::move(*point));
    for (int i = 0; i < 100; ++i) {
      const Point& good = observed_[sampler_.below(std::min<std::size_t>(observed_.size(), 8))].point;
      candidates.push_back(sampler_.mutate(good, 1 + i % 3));
    }
    score(std::move(candidates));
    score(sampler_.neighbours(observed_.front().point));

    std::vector<Point> best = leaders(1);
    for (int climb = 0; climb < 3 && !best.empty(); ++climb) {
      score(sampler_.neighbours(best.front()));
      if (std::exchange(best, leaders(1)) == best) break;
    }
    return best.empty() ? std::nullopt : std::optional(best.front());
  }

  Sampler sampler_;
  Features features_;
  GaussianProcess model_;
  std::vector<Observation> observed_; ///< Fastest first.
  std::vector<Point> pending_;
  std::vector<Scored> scored_;
  std::unordered_set<Point, PointHash> tried_;
  std::size_t proposals_ = 0;
  double spread_ = 0; ///< Of the model's targets, of which the best is 1.
};

} // namespace

std::unique_ptr<Search> make_model_search(const Space& space, std::uint64_t seed) {
  return std::make_unique<ModelSearch>(space, seed);
}

} // namespace kiln::tuning
