#include "src/report/html.hpp"
#include "src/report/svg.hpp"
#include "tools/bench/memory/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::bench {
namespace {

constexpr double plot_left = 60;
constexpr double plot_width = 820;
constexpr double plot_top = 26;
constexpr double plot_height = 180;

struct Bar {
  std::string label;
  std::string tip;
  Spread rate;
  const char* colour;
};

/// 1, 2 or 5 times a power of ten, so that about five steps reach `highest`.
double grid_step(double highest) {
  const double decade = std::pow(10.0, std::floor(std::log10(highest / 5)));
  for (const double factor : {1, 2, 5})
    if (factor * decade * 5 >= highest) return factor * decade;
  return 10 * decade;
}

std::vector<Bar> bars_of(const MemoryResult& result) {
  std::vector<Bar> bars;
  for (std::size_t index = 0; index < result.chunks.size(); ++index) {
    const auto& [chunk, rate, slow, fault] = result.chunks[index];
    const char* usual = slow ? "s2" : "s1";
    if (rate)
      bars.push_back({std::to_string(index),
                      fmt::format("chunk {}, {} at {}", index, bytes_text(chunk.size), bytes_text(chunk.start)), *rate,
                      fault.empty() ? usual : "bad"});
  }
  bars.push_back({"all", "all chunks", result.rate, result.correct() ? "s6" : "bad"});
  return bars;
}

std::string chart(const MemoryReport& report, const MemoryResult& result) {
  const std::vector<Bar> bars = bars_of(result);
  double highest = 1e-9;
  for (const Bar& bar : bars) highest = std::max(highest, bar.rate.max);
  // A peak far above the bars would flatten them.
  const double peak = report.device.peak_bytes_per_second / 1e9;
  const bool with_peak = peak > 0 && peak < 3 * highest;
  highest = 1.05 * std::max(highest, with_peak ? peak : 0);
  const auto y = [&](double rate) { return plot_top + plot_height * (1 - rate / highest); };

  using Anchor = html::Svg::Anchor;
  constexpr double plot_right = plot_left + plot_width;
  html::Svg svg(900, 250, result.title());
  svg.text({plot_left - 6, 14}, Anchor::end, "GB/s");
  svg.text({plot_left + plot_width / 2, 244}, Anchor::middle, "chunk");
  const double step = grid_step(highest);
  for (int line = 0; line * step <= highest; ++line) {
    svg.line({plot_left, y(line * step)}, {plot_right, y(line * step)}, "grid");
    svg.text({plot_left - 6, y(line * step) + 4}, Anchor::end, fmt::format("{:g}", line * step));
  }
  const double slot = plot_width / static_cast<double>(bars.size());
  const double width = std::min(0.75 * slot, 90.0);
  const std::size_t stride = bars.size() / 28 + 1;
  for (std::size_t index = 0; index < bars.size(); ++index) {
    const auto& [label, tip, rate, colour] = bars[index];
    const double middle = plot_left + slot * (static_cast<double>(index) + 0.5);
    svg.box({middle - width / 2, y(rate.median)}, {middle + width / 2, y(0)}, colour,
            fmt::format("{}: {:.2f} GB/s ({:.2f} to {:.2f})", tip, rate.median, rate.min, rate.max));
    svg.line({middle, y(rate.min)}, {middle, y(rate.max)}, "ink");
    if (index + 1 == bars.size() || (index % stride == 0 && index + stride < bars.size()))
      svg.text({middle, 224}, Anchor::middle, label);
  }
  if (with_peak) {
    svg.line({plot_left, y(peak)}, {plot_right, y(peak)}, "axis dashed");
    svg.text({plot_right, y(peak) - 5}, Anchor::end, "peak", "muted");
  }
  return svg.markup();
}

std::string status(const MemoryResult& result) {
  if (!result.correct()) return R"(<span class="badge bad">wrong</span>)";
  const auto slow = std::ranges::count_if(result.chunks, &ChunkResult::slow);
  return slow > 0 ? fmt::format(R"(<span class="badge warn">{} slow</span>)", slow)
                  : R"(<span class="badge good">ok</span>)";
}

std::string summary(const MemoryReport& report) {
  std::string table = R"(<div class="scroll"><table><thead><tr><th>test</th><th class="num">GB/s</th>)"
                      R"(<th class="num">spread</th><th class="num">of peak</th><th>result</th></tr></thead><tbody>)";
  for (std::size_t index = 0; const MemoryResult& result : report.results) {
    const auto share = report.share_of_peak(result.rate.median);
    table += fmt::format(R"(<tr><td><a href="#test{}">{}</a></td><td class="num">{:.2f}</td>)"
                         R"(<td class="num">{:.1f}%</td><td class="num">{}</td><td>{}</td></tr>)",
                         index++, html::escape(result.title()), result.rate.median, 100 * result.rate.relative(),
                         share ? fmt::format("{:.1f}%", 100 * *share) : "-", status(result));
  }
  return table + "</tbody></table></div>\n";
}

} // namespace

std::string to_html(const MemoryReport& report) {
  std::string body = "<p>" + html::escape(report.heading()) + "</p>\n";
  for (const std::string& note : report.notes) body += R"(<p class="card warn">Note: )" + html::escape(note) + "</p>\n";
  body += summary(report) +
          R"(<p class="muted">A bar is a median, and its line spans all runs. A chunk that is slower )"
          "than its peers is orange, and one with wrong data red.</p>\n";
  for (std::size_t index = 0; const MemoryResult& result : report.results)
    body += fmt::format(R"(<h2 id="test{}">{} {}</h2>{})", index++, html::escape(result.title()), status(result),
                        chart(report, result));
  return html::page("Memory bandwidth", body);
}

} // namespace kiln::bench
