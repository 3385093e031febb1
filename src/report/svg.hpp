#pragma once

#include <span>
#include <string>
#include <string_view>

namespace kiln::html {

/// A picture for `page`, whose classes are the styles. All text is escaped.
class Svg {
public:
  struct Point {
    double x;
    double y;
  };
  enum class Anchor { middle, end };

  /// `label` says what it shows, to a reader who cannot see it.
  Svg(int width, int height, std::string_view label);

  void line(Point from, Point to, std::string_view style);
  void text(Point at, Anchor anchor, std::string_view text, std::string_view style = "");
  void dot(Point at, std::string_view style);
  void curve(std::span<const Point> points, std::string_view style);
  /// `tip` shows under the pointer.
  void box(Point top_left, Point bottom_right, std::string_view style, std::string_view tip);

  [[nodiscard]] std::string markup() const { return markup_ + "</svg>\n"; }

private:
  std::string markup_;
};

} // namespace kiln::html
