#include "rtc/tune/output/chart.hpp"

#include "src/report/svg.hpp"
#include "src/support/lists.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::tuning {

std::string Chart::svg(const Objective& objective) const {
  constexpr double left = 88;
  constexpr double top = 12;
  constexpr double inset = 36;
  constexpr int grid_lines = 4;
  constexpr double widest_ratio = 10; // Slower dots rest on the top line, and do not flatten the others.
  const double right = width - 8;
  const double bottom = height - 48;
  const auto [fastest, slowest] = std::ranges::minmax(dots, {}, &Mark::cost);
  const double low = fastest.cost;
  const double span = std::log(std::clamp(slowest.cost / low, 1.05, widest_ratio));
  const auto x_of = [&](double x) { return std::lerp(left + inset, right - inset, x); };
  const auto y_of = [&](double time) { return std::lerp(bottom, top, std::min(1.0, std::log(time / low) / span)); };

  using Anchor = html::Svg::Anchor;
  html::Svg picture(width, height, std::string(objective.noun()) + " against " + title);
  for (int i = 0; i <= grid_lines; ++i) {
    const double time = low * std::exp(span * i / grid_lines);
    picture.line({left, y_of(time)}, {right, y_of(time)}, "grid");
    picture.text({left - 6, y_of(time) + 4}, Anchor::end, objective.text(time), "muted");
  }
  for (const Tick& tick : ticks) picture.text({x_of(tick.x), bottom + 20}, Anchor::middle, tick.label, "muted");
  picture.text({x_of(0.5), bottom + 38}, Anchor::middle, title);
  const auto point_of = [&](const Mark& mark) { return html::Svg::Point{x_of(mark.x), y_of(mark.cost)}; };
  for (const Mark& dot : dots) picture.dot(point_of(dot), "s1");
  picture.curve(transformed(line, point_of), "s2");
  return picture.markup();
}

} // namespace kiln::tuning
