#include "rtc/tune/output/report.hpp"

#include "rtc/tune/output/chart.hpp"
#include "rtc/tune/output/text.hpp"
#include "rtc/tune/search/parameters.hpp"
#include "src/report/html.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::tuning {
namespace {

double place_of(std::size_t index, std::size_t count) {
  return count > 1 ? static_cast<double>(index) / static_cast<double>(count - 1) : 0.5;
}

/// At most six labels, evenly spread.
std::vector<Chart::Tick> ticks_for(std::size_t count, const std::function<std::string(std::size_t)>& label) {
  const std::size_t shown = std::min<std::size_t>(count, 6);
  std::vector<Chart::Tick> ticks;
  for (std::size_t i = 0; i < shown; ++i) {
    const std::size_t index = shown > 1 ? i * (count - 1) / (shown - 1) : 0;
    ticks.push_back({place_of(index, count), label(index)});
  }
  return ticks;
}

std::string history_chart(const std::vector<TuneTrial>& trials, const Objective& objective) {
  Chart chart{.title = "evaluations", .width = 880, .height = 320};
  for (std::size_t at = 0; at < trials.size(); ++at) {
    if (!trials[at].milliseconds) continue;
    const Chart::Mark mark{place_of(at, trials.size()), *trials[at].milliseconds};
    chart.dots.push_back(mark);
    if (!chart.line.empty()) chart.line.push_back({mark.x, chart.line.back().cost});
    if (chart.line.empty() || mark.cost < chart.line.back().cost) chart.line.push_back(mark);
  }
  chart.ticks = ticks_for(trials.size(), [](std::size_t at) { return std::to_string(at + 1); });
  return chart.svg(objective);
}

/// Every time by this parameter's value, with a line through the best at each.
Chart effect_chart(const std::string& name, const std::vector<TuneTrial>& trials) {
  std::vector<Value> tried;
  std::vector<double> times;
  for (const TuneTrial& trial : trials)
    if (const auto value = trial.values.find(name); trial.milliseconds && value != trial.values.end()) {
      tried.push_back(value->second);
      times.push_back(*trial.milliseconds);
    }
  const Axis axis(name, tried);
  Chart chart{.title = name, .width = 430, .height = 220};
  for (std::size_t index = 0; index < axis.size(); ++index) {
    Chart::Mark best{place_of(index, axis.size()), std::numeric_limits<double>::infinity()};
    const Value value = axis.value(index);
    for (std::size_t at = 0; at < tried.size(); ++at) {
      if (tried[at] != value) continue;
      chart.dots.push_back({best.x, times[at]});
      best.cost = std::min(best.cost, times[at]);
    }
    chart.line.push_back(best);
  }
  chart.ticks = ticks_for(axis.size(), [&](std::size_t index) { return axis.value(index).text(); });
  return chart;
}

std::string effects_section(const Report& report) {
  std::string rows;
  std::string charts;
  for (const auto& [name, best] : report.best) {
    const Chart chart = effect_chart(name, report.trials);
    if (chart.line.empty()) continue;
    const auto [fast, slow] = std::ranges::minmax(chart.line, {}, &Chart::Mark::cost);
    const auto current = report.current.find(name);
    rows += fmt::format(
        R"(<tr><td>{}</td><td>{}</td><td>{}</td><td class="num">{}</td><td class="num">{:.2f}</td><td>{}</td></tr>)"
        "\n",
        html::escape(name), current == report.current.end() ? "" : html::escape(current->second.text()),
        html::escape(best.text()), chart.line.size(), slow.cost / fast.cost, html::bar(1 - fast.cost / slow.cost));
    if (chart.line.size() > 1) charts += chart.svg(report.objective);
  }
  return R"(<h2>Each parameter's effect</h2>
<p class="muted">The effect is how many times worse the best result at a parameter's worst value is than that at its best. It overstates where the search soon gave a value up.</p>
)" +
         html::table(
             R"(<th>Parameter</th><th>Current</th><th>Best</th><th class="num">Values timed</th><th class="num">Effect</th><th></th>)",
             rows) +
         charts;
}

std::string failures_section(const std::vector<TuneTrial>& trials) {
  std::string rows;
  for (std::size_t at = 0; at < trials.size(); ++at)
    if (const TuneTrial& trial = trials[at]; !trial.milliseconds)
      rows += fmt::format(R"(<tr><td class="num">{}</td><td class="bad">{}</td><td>{}</td><td>{}</td></tr>)"
                          "\n",
                          at + 1, name_of(trial.outcome), html::escape(describe(trial.values)),
                          replace_all(html::escape(trial.message), "\n", "<br>"));
  if (rows.empty()) return "<h2>Failures</h2>\n<p>None.</p>\n";
  return "<h2>Failures</h2>\n" +
         html::table(R"(<th class="num">Evaluation</th><th>Outcome</th><th>Values</th><th>Why</th>)", rows);
}

} // namespace

std::string report_body(const Report& report) {
  std::string body =
      fmt::format("<p class=\"card\">{} {}.</p>\n<table>", html::escape(report.verdict), outcomes_text(report.trials));
  for (const auto& [name, text] : report.facts)
    body += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", html::escape(name), html::escape(text));
  body += "</table>\n<h2>Best " + html::escape(report.objective.noun()) + " against evaluations</h2>\n" +
          history_chart(report.trials, report.objective);
  return body + effects_section(report) + failures_section(report.trials);
}

std::string html_report(const Report& report) { return html::page(report.title, report_body(report)); }

} // namespace kiln::tuning
