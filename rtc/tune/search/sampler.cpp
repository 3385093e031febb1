#include "rtc/tune/search/sampler.hpp"

#include <algorithm>
#include <bit>

namespace kiln::tuning {
namespace {

constexpr std::uint64_t choices_tried_on_an_axis = 32;
constexpr int patient_tries = 2'000;
constexpr std::uint64_t longest_gap_searched = 200'000;

} // namespace

Sampler::Sampler(const Space& space, std::uint64_t seed) : space_(space), random_(seed) {
  if (space.size() > 0) cursor_ = Point(space.axes.size());
}

bool Sampler::is_open(const Point& point) {
  const auto [entry, is_new] = open_.try_emplace(point, false);
  if (is_new) entry->second = space_.allows(point);
  return entry->second;
}

bool Sampler::may_be_open(const Point& point) const {
  const auto entry = open_.find(point);
  return entry == open_.end() || entry->second;
}

void Sampler::take(const Point& point) {
  open_[point] = false;
  taken_.push_back(point);
}

std::optional<Point> Sampler::draw(int tries) {
  if (space_.size() == 0) return std::nullopt;
  Point point(space_.axes.size());
  for (; tries > 0; --tries) {
    if (space_.listed.empty())
      for (std::size_t axis = 0; axis < point.size(); ++axis) point[axis] = below(space_.axes[axis].size());
    else
      point = space_.listed[below(space_.listed.size())];
    if (is_open(point)) return point;
    if (is_late()) break;
  }
  return std::nullopt;
}

std::optional<Point> Sampler::build_up() {
  if (!space_.first_breach || !cursor_) return std::nullopt;
  std::optional<Point> cursor(std::in_place);
  for (const Axis& axis : space_.axes) cursor->push_back(below(axis.size()));
  return walk(cursor, longest_gap_searched);
}

std::optional<Point> Sampler::draw_any() {
  if (auto point = draw(patient_tries)) return point;
  if (auto point = build_up()) return point;
  // Under tight constraints, allowed points lie near other allowed points.
  for (int tries = 0; tries < patient_tries && !taken_.empty() && !is_late(); ++tries) {
    const Point& from = taken_[below(taken_.size())];
    if (Point point = mutate(from, 1 + tries % 3); is_open(point)) return point;
  }
  return next_in_order(longest_gap_searched);
}

void Sampler::pass(std::optional<Point>& cursor, std::size_t axes) const {
  std::fill(cursor->begin() + static_cast<std::ptrdiff_t>(axes), cursor->end(), 0);
  while (axes-- > 0) {
    if (++(*cursor)[axes] < space_.axes[axes].size()) return;
    (*cursor)[axes] = 0;
  }
  cursor.reset();
}

std::optional<Point> Sampler::walk(std::optional<Point>& cursor, std::uint64_t most) const {
  for (; cursor && most > 0; --most) {
    Point point = *cursor;
    const std::optional<std::size_t> breach = space_.first_breach ? space_.first_breach(point) : std::nullopt;
    pass(cursor, breach ? *breach + 1 : point.size());
    // Not `is_open`: there is no use in remembering every point that was passed.
    if (!breach && may_be_open(point) && space_.allows(point)) return point;
    if (is_late()) break;
  }
  return std::nullopt;
}

std::optional<Point> Sampler::next_in_order(std::uint64_t most) {
  if (space_.listed.empty()) return walk(cursor_, most);
  while (next_listed_ < space_.listed.size())
    if (const Point& point = space_.listed[next_listed_++]; may_be_open(point) && space_.allows(point)) return point;
  cursor_.reset();
  return std::nullopt;
}

std::uint64_t Sampler::other_index(const Axis& axis, std::uint64_t index) {
  if (!axis.ordered() || axis.size() <= choices_tried_on_an_axis) return below(axis.size());
  // Steps of every order of magnitude, so that a long axis is both crossed and refined.
  const std::uint64_t step = 1 + below(std::uint64_t{1} << below(std::bit_width(axis.size())));
  return below(2) == 0 ? index - std::min(step, index) : index + std::min(step, axis.size() - 1 - index);
}

std::vector<Point> Sampler::neighbours(const Point& point) {
  std::vector<Point> found;
  for (std::size_t at = 0; at < point.size(); ++at) {
    const Axis& axis = space_.axes[at];
    for (std::uint64_t i = 0; i < std::min(axis.size(), choices_tried_on_an_axis); ++i) {
      const std::uint64_t index = axis.size() <= choices_tried_on_an_axis ? i : other_index(axis, point[at]);
      if (index != point[at]) found.emplace_back(point)[at] = index;
    }
  }
  return found;
}

Point Sampler::mutate(Point point, int axes) {
  for (; axes > 0 && !point.empty(); --axes) {
    const std::size_t at = below(point.size());
    point[at] = other_index(space_.axes[at], point[at]);
  }
  return point;
}

} // namespace kiln::tuning
