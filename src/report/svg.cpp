#include "src/report/svg.hpp"

#include "src/report/html.hpp"

#include <fmt/format.h>

namespace kiln::html {

Svg::Svg(int width, int height, std::string_view label)
    : markup_(
          fmt::format(R"(<svg viewBox="0 0 {0} {1}" width="{0}" style="max-width:100%" role="img" aria-label="{2}">)",
                      width, height, escape(label))) {}

void Svg::line(Point from, Point to, std::string_view style) {
  markup_ += fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style, from.x, from.y,
                         to.x, to.y);
}

void Svg::text(Point at, Anchor anchor, std::string_view text, std::string_view style) {
  markup_ += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", style, at.x, at.y,
                         anchor == Anchor::middle ? "middle" : "end", escape(text));
}

void Svg::dot(Point at, std::string_view style) {
  markup_ += fmt::format(R"(<circle class="{}" opacity=".35" r="2.5" cx="{:.1f}" cy="{:.1f}"/>)", style, at.x, at.y);
}

void Svg::curve(std::span<const Point> points, std::string_view style) {
  markup_ += fmt::format(R"(<polyline class="{} line" stroke-width="2" points=")", style);
  for (const auto& [x, y] : points) markup_ += fmt::format("{:.1f},{:.1f} ", x, y);
  markup_ += R"("/>)";
}

void Svg::box(Point top_left, Point bottom_right, std::string_view style, std::string_view tip) {
  markup_ += fmt::format(
                 R"(<rect class="{}" x="{:.2f}" y="{:.1f}" width="{:.2f}" height="{:.1f}"><title>{}</title></rect>)",
                 style, top_left.x, top_left.y, bottom_right.x - top_left.x, bottom_right.y - top_left.y, escape(tip)) +
             '\n';
}

} // namespace kiln::html
