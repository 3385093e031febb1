#pragma once

#include "rtc/tune/search/space.hpp"

#include <kiln/tune.hpp>

#include <memory>

namespace kiln::tuning {

/// Decides what to evaluate next. It learns of a time only through `observe`.
class Search {
public:
  virtual ~Search() = default;

  /// An allowed point that was neither proposed, reserved nor observed; nothing if none is found.
  /// Several may be out at once.
  [[nodiscard]] virtual std::optional<Point> propose() = 0;
  /// Whether none is left either.
  [[nodiscard]] virtual bool has_seen_all() const = 0;
  /// Someone else is evaluating it.
  virtual void reserve(const Point& point) = 0;
  /// With no time, it failed.
  virtual void observe(const Point& point, std::optional<double> time) = 0;
};

/// `space` must outlive the search.
[[nodiscard]] std::unique_ptr<Search> make_search(TuneStrategy strategy, const Space& space, std::uint64_t seed);
[[nodiscard]] std::unique_ptr<Search> make_model_search(const Space& space, std::uint64_t seed);

} // namespace kiln::tuning
