#include "rtc/tune/search/search.hpp"

#include "rtc/tune/search/sampler.hpp"

namespace kiln::tuning {
namespace {

/// The two strategies that take no notice of times.
class BlindSearch final : public Search {
public:
  BlindSearch(const Space& space, std::uint64_t seed, bool in_order) : sampler_(space, seed), in_order_(in_order) {}

  std::optional<Point> propose() override {
    constexpr std::uint64_t longest_gap = 10'000'000;
    std::optional<Point> point = in_order_ ? sampler_.next_in_order(longest_gap) : sampler_.draw_any();
    if (point) sampler_.take(*point);
    return point;
  }
  [[nodiscard]] bool has_seen_all() const override { return sampler_.has_seen_all(); }

  void reserve(const Point& point) override { sampler_.take(point); }
  void observe(const Point& point, std::optional<double> /*time*/) override { sampler_.take(point); }

private:
  Sampler sampler_;
  bool in_order_;
};

} // namespace

std::unique_ptr<Search> make_search(TuneStrategy strategy, const Space& space, std::uint64_t seed) {
  if (strategy == TuneStrategy::model) return make_model_search(space, seed);
  return std::make_unique<BlindSearch>(space, seed, strategy == TuneStrategy::exhaustive);
}

} // namespace kiln::tuning
