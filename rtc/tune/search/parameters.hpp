#pragma once

#include "rtc/tune/search/space.hpp"

#include <kiln/tune.hpp>

namespace kiln::tuning {

/// A space whose points are settings. The empty point stands for the current values.
class SettingsSpace {
public:
  SettingsSpace() = default;
  SettingsSpace(const SettingsSpace&) = delete;
  SettingsSpace& operator=(const SettingsSpace&) = delete;
  virtual ~SettingsSpace() = default;

  /// It allows what breaks no assert and no hardware limit.
  [[nodiscard]] const Space& space() const { return space_; }
  /// Where the current values lie; nothing if one of them is unset.
  [[nodiscard]] const std::optional<Point>& current_point() const { return current_point_; }
  [[nodiscard]] std::vector<std::string> names() const;
  /// As a journal stores a point, which must not depend on how this release numbers the choices.
  [[nodiscard]] std::map<std::string, std::string> spell(const Point& point) const;
  /// Nothing if that is no point of this space.
  [[nodiscard]] std::optional<Point> find(const std::map<std::string, std::string>& spelled) const;
  [[nodiscard]] virtual Settings settings(const Point& point) const = 0;
  [[nodiscard]] virtual std::map<std::string, Value> values(const Point& point) const { return space_.values(point); }

protected:
  Space space_;
  std::optional<Point> current_point_;
};

/// The space that a defaults file describes.
class ParameterSpace final : public SettingsSpace {
public:
  /// Throws InputError for a name that cannot be tuned, and if nothing varies.
  ParameterSpace(const Settings& current, const TuneOptions& options);

  [[nodiscard]] Settings settings(const Point& point) const override;
  /// One that needs `sm_count` is its expression.
  [[nodiscard]] std::map<std::string, Value> values(const Point& point) const override;

private:
  Settings current_;
};

/// Whether the parameter is one of those that cannot change what a kernel computes.
[[nodiscard]] bool is_only_a_bound(std::string_view name);

/// "threads=128, unroll=4"
[[nodiscard]] std::string describe(const std::map<std::string, Value>& values);

} // namespace kiln::tuning
