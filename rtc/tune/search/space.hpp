#pragma once

#include <kiln/value.hpp>

#include <functional>
#include <map>
#include <optional>

namespace kiln::tuning {

/// One parameter's choices. A range is never listed.
class Axis {
public:
  /// Numbers are sorted, and a value that repeats is dropped.
  Axis(std::string name, std::vector<Value> choices);
  Axis(std::string name, std::int64_t first, std::int64_t last, std::int64_t step);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Value value(std::uint64_t index) const;
  /// Whether its choices are all numbers, and so have an order.
  [[nodiscard]] bool ordered() const { return ordered_; }
  /// Of an ordered axis.
  [[nodiscard]] double number(std::uint64_t index) const;
  /// The choice whose `Value::text()` this is.
  [[nodiscard]] std::optional<std::uint64_t> find(std::string_view text) const;

private:
  std::string name_;
  std::vector<Value> choices_;
  std::int64_t first_ = 0;
  std::int64_t step_ = 0;
  std::uint64_t size_ = 0;
  bool ordered_ = true;
};

/// An index on each axis.
using Point = std::vector<std::uint64_t>;

struct PointHash {
  std::size_t operator()(const Point& point) const noexcept;
};

struct Space {
  std::vector<Axis> axes{};
  /// Whether a point keeps the constraints. Asking costs no evaluation.
  std::function<bool(const Point&)> allows{};
  /// Optional, and quick. The first axis whose choice breaks a constraint, given those before it, whatever follows.
  std::function<std::optional<std::size_t>(const Point&)> first_breach{};
  /// Optional. Ends a long look for an allowed point.
  std::function<bool()> is_late{};
  /// Every allowed point, where the owner has that list anyway.
  std::vector<Point> listed{};

  /// Allowed or not.
  [[nodiscard]] double size() const;
  /// A point's choices, by the axes' names.
  [[nodiscard]] std::map<std::string, Value> values(const Point& point) const;
};

} // namespace kiln::tuning
