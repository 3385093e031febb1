#include "rtc/tune/search/space.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace kiln::tuning {
namespace {

/// NaN for what is no number.
double as_double(const Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_arithmetic_v<T>)
          return static_cast<double>(held);
        else
          return std::numeric_limits<double>::quiet_NaN();
      },
      value.data());
}

} // namespace

Axis::Axis(std::string name, std::vector<Value> choices) : name_(std::move(name)) {
  for (Value& choice : choices)
    if (std::ranges::find(choices_, choice) == choices_.end()) choices_.push_back(std::move(choice));
  size_ = choices_.size();
  ordered_ = std::ranges::all_of(choices_, [](const Value& choice) { return std::isfinite(as_double(choice)); });
  if (ordered_) std::ranges::sort(choices_, {}, as_double);
}

// Unsigned arithmetic, because the ends may be further apart than an int64 holds.
Axis::Axis(std::string name, std::int64_t first, std::int64_t last, std::int64_t step)
    : name_(std::move(name)), first_(first), step_(step) {
  const std::uint64_t steps = (static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first)) / step;
  size_ = last < first ? 0 : std::max(steps, steps + 1);
}

Value Axis::value(std::uint64_t index) const {
  if (step_ == 0) return choices_[index];
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(first_) + index * static_cast<std::uint64_t>(step_));
}

double Axis::number(std::uint64_t index) const {
  if (step_ == 0) return as_double(choices_[index]);
  return static_cast<double>(first_) + static_cast<double>(index) * static_cast<double>(step_);
}

std::optional<std::uint64_t> Axis::find(std::string_view text) const {
  if (step_ == 0) {
    const auto found = std::ranges::find(choices_, text, &Value::text);
    return found == choices_.end() ? std::nullopt : std::optional<std::uint64_t>(found - choices_.begin());
  }
  std::int64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size() || number < first_) return std::nullopt;
  const std::uint64_t distance = static_cast<std::uint64_t>(number) - static_cast<std::uint64_t>(first_);
  if (distance % step_ != 0 || distance / step_ >= size_) return std::nullopt;
  return distance / step_;
}

std::size_t PointHash::operator()(const Point& point) const noexcept {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(point.data()), point.size() * sizeof(point[0])});
}

std::map<std::string, Value> Space::values(const Point& point) const {
  std::map<std::string, Value> all;
  for (std::size_t at = 0; at < point.size(); ++at) all.emplace(axes[at].name(), axes[at].value(point[at]));
  return all;
}

double Space::size() const {
  double points = 1;
  for (const Axis& axis : axes) points *= static_cast<double>(axis.size());
  return points;
}

} // namespace kiln::tuning
