#include "rtc/tune/output/chart.hpp"

#include "src/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::tuning {

std::string Chart::svg(const Objective& objective) const {
  constexpr double left = 64;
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

  std::string out = fmt::format(
      R"(<svg viewBox="0 0 {0} {1}" width="{0}" style="max-width:100%" role="img" aria-label="{3} against {2}">)",
      width, height, html::escape(title), html::escape(objective.noun()));
  for (int i = 0; i <= grid_lines; ++i) {
    const double time = low * std::exp(span * i / grid_lines);
    out += fmt::format(R"(<line class="grid" x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
                       R"(<text class="muted" x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
                       left, right, y_of(time), left - 6, y_of(time) + 4, objective.text(time));
  }
  for (const Tick& tick : ticks)
    out += fmt::format(R"(<text class="muted" x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x_of(tick.x),
                       bottom + 20, html::escape(tick.label));
  out +=
      fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", x_of(0.5), bottom + 38, html::escape(title));
  for (const Mark& dot : dots)
    out += fmt::format(R"(<circle class="s1" opacity=".35" r="2.5" cx="{:.1f}" cy="{:.1f}"/>)", x_of(dot.x),
                       y_of(dot.cost));
  out += R"(<polyline class="s2 line" stroke-width="2" points=")";
  for (const Mark& mark : line) out += fmt::format("{:.1f},{:.1f} ", x_of(mark.x), y_of(mark.cost));
  return out + "\"/></svg>\n";
}

} // namespace kiln::tuning
