#pragma once

#include "rtc/tune/search/space.hpp"

#include <random>
#include <unordered_map>

namespace kiln::tuning {

/// Finds points that are allowed and not yet taken, without listing the space.
class Sampler {
public:
  /// `space` must outlive it.
  Sampler(const Space& space, std::uint64_t seed);

  /// Whether it is allowed and not taken. The space is asked once for each point.
  [[nodiscard]] bool is_open(const Point& point);
  /// The same, without asking: true for a point that nobody has looked at.
  [[nodiscard]] bool may_be_open(const Point& point) const;
  void take(const Point& point);

  /// Uniform over the open points, or nothing if so many tries found none.
  [[nodiscard]] std::optional<Point> draw(int tries);
  /// As `draw`, and where open points are too rare for that, any at all. Nothing once there is none to be found.
  [[nodiscard]] std::optional<Point> draw_any();
  /// The next open point in counting order, or nothing after the last, or after `most` closed ones in a row.
  [[nodiscard]] std::optional<Point> next_in_order(std::uint64_t most);

  /// Whether no open point is left, as opposed to none being found.
  [[nodiscard]] bool has_seen_all() const { return !cursor_; }

  /// Points that differ from this one on one axis: all the choices of a short axis, some of a long one.
  [[nodiscard]] std::vector<Point> neighbours(const Point& point);
  /// Differs on up to so many axes.
  [[nodiscard]] Point mutate(Point point, int axes);

  [[nodiscard]] std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

private:
  [[nodiscard]] std::uint64_t other_index(const Axis& axis, std::uint64_t index);
  [[nodiscard]] bool is_late() const { return space_.is_late && space_.is_late(); }
  /// The first open point after a random one.
  [[nodiscard]] std::optional<Point> build_up();
  [[nodiscard]] std::optional<Point> walk(std::optional<Point>& cursor, std::uint64_t most) const;
  /// Moves on to the next point that differs in its first so many axes.
  void pass(std::optional<Point>& cursor, std::size_t axes) const;

  const Space& space_;
  std::mt19937_64 random_;
  std::unordered_map<Point, bool, PointHash> open_;
  std::vector<Point> taken_;
  std::optional<Point> cursor_;
  std::size_t next_listed_ = 0;
};

} // namespace kiln::tuning
