#include "rtc/attach_tuning/tuner/summary.hpp"

#include "rtc/tune/output/report.hpp"
#include "rtc/tune/output/text.hpp"
#include "src/report/html.hpp"
#include "src/report/printable.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

using Row = TuningSummary::Kernel;

double total_of(const TuningSummary& summary, double Row::* milliseconds) {
  double sum = 0;
  for (const Row& kernel : summary.kernels) sum += kernel.*milliseconds;
  return sum;
}

double ratio(double a, double b) { return b > 0 ? a / b : a > 0 ? 0 : 1; }

std::string time_text(double milliseconds) { return tuning::Objective().text(milliseconds); }

std::string verdict_of(const TuningSummary& summary) {
  const double before = total_of(summary, &Row::milliseconds_before);
  const double after = total_of(summary, &Row::milliseconds_after);
  if (!summary.is_improved())
    return fmt::format("Nothing beats the application as it is. Its kernels took {}, and its run {:.3g} s.",
                       time_text(before), summary.seconds_before);
  return fmt::format("Tuned, the kernels took {} against {}, which is {:.2f} times as fast. With start-up, which "
                     "varies, one whole run took {:.3g} s against {:.3g} s.",
                     time_text(after), time_text(before), ratio(before, after), summary.seconds_after,
                     summary.seconds_before);
}

std::vector<std::string> lines_about(const Row& kernel) {
  std::vector<std::string> lines = transformed(kernel.variants, &params::Variant::json);
  lines.insert(lines.end(), kernel.remarks.begin(), kernel.remarks.end());
  return lines;
}

std::string kernel_table(const TuningSummary& summary) {
  const double before = total_of(summary, &Row::milliseconds_before);
  const double after = total_of(summary, &Row::milliseconds_after);
  const auto cells = [](double own, double all) {
    const double share = all > 0 ? own / all : 0;
    return fmt::format(R"(<td class="num">{}</td><td class="num">{:.1f}%</td><td>{}</td>)", time_text(own), 100 * share,
                       html::bar(share));
  };
  std::string rows;
  for (const Row& kernel : summary.kernels) {
    rows += fmt::format(R"(<tr><td>{}</td><td class="num">{}</td>{}{}<td class="num">{:.2f}</td></tr>)",
                        html::escape(kernel.name), kernel.launches, cells(kernel.milliseconds_before, before),
                        cells(kernel.milliseconds_after, after),
                        ratio(kernel.milliseconds_before, kernel.milliseconds_after));
    rows += fmt::format("\n<tr><td></td><td colspan=\"8\" class=\"muted\">{}</td></tr>\n",
                        replace_all(html::escape(join(lines_about(kernel), "\n")), "\n", "<br>"));
  }
  return "<h2>Each kernel's share of the time</h2>\n" +
         html::table(
             R"(<th>Kernel</th><th class="num">Launches</th><th class="num">Before</th><th></th><th></th><th class="num">After</th><th></th><th></th><th class="num">Gain</th>)",
             rows);
}

} // namespace

bool TuningSummary::is_improved() const {
  return !constants.empty() || std::ranges::any_of(kernels, [](const Row& kernel) { return !kernel.variants.empty(); });
}

std::string TuningSummary::text() const {
  constexpr std::size_t most_shown = 20;
  const double all = total_of(*this, &Row::milliseconds_before);
  std::string lines = fmt::format("{:>6} {:>10} {:>10}  kernel\n", "share", "before", "after");
  for (const Row& kernel : std::span(kernels).first(std::min(kernels.size(), most_shown))) {
    lines += fmt::format("{:5.1f}% {:>10} {:>10}  {}\n", all > 0 ? 100 * kernel.milliseconds_before / all : 0,
                         time_text(kernel.milliseconds_before), time_text(kernel.milliseconds_after),
                         printable(kernel.name));
    for (const std::string& line : lines_about(kernel)) lines += fmt::format("{:32}{}\n", "", printable(line));
  }
  if (kernels.size() > most_shown)
    lines += fmt::format("and {} more kernels, which --report lists\n", kernels.size() - most_shown);
  for (const auto& [name, value] : constants) lines += fmt::format("{} = {}\n", name, value.text());
  for (const std::string& remark : remarks) lines += printable(remark) + '\n';
  return lines + verdict_of(*this) + '\n';
}

std::string TuningSummary::json() const {
  using Json = nlohmann::ordered_json;
  const double before = total_of(*this, &Row::milliseconds_before);
  const double after = total_of(*this, &Row::milliseconds_after);
  Json all{{"improved", is_improved()},
           {"gain", ratio(before, after)},
           {"current_time", before},
           {"best_time", after},
           {"current_run_seconds", seconds_before},
           {"best_run_seconds", seconds_after},
           {"tuning_seconds", own_seconds},
           {"best", Json::object()},
           {"evaluations", 0},
           {"outcomes", Json::object()},
           {"kernels", Json::array()},
           {"remarks", remarks}};
  std::vector<TuneTrial> trials;
  for (const FinishedSearch& search : searches) std::ranges::copy(search.result.trials, std::back_inserter(trials));
  all.update(Json::parse(tuning::json_summary(constants, trials, {})));
  for (const Row& kernel : kernels) {
    Json variants = Json::array();
    for (const params::Variant& variant : kernel.variants) variants.push_back(Json::parse(variant.json()));
    all["kernels"].push_back({{"name", kernel.name},
                              {"launches", kernel.launches},
                              {"current_time", kernel.milliseconds_before},
                              {"best_time", kernel.milliseconds_after},
                              {"variants", variants},
                              {"remarks", kernel.remarks}});
  }
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string TuningSummary::html() const {
  std::string body = "<p class=\"card\">" + html::escape(verdict_of(*this)) + "</p>\n";
  for (const auto& [name, value] : constants) body += "<p>" + html::escape(name + " = " + value.text()) + "</p>\n";
  for (const std::string& remark : remarks) body += "<p class=\"warn\">" + html::escape(remark) + "</p>\n";
  body += kernel_table(*this) + (searches.empty() ? "" : "<h2>The searches</h2>\n");
  for (const auto& [title, result] : searches)
    body += fmt::format("<details><summary>{}</summary>\n{}</details>\n", html::escape(title),
                        tuning::report_body({.verdict = tuning::verdict_text(result),
                                             .current = result.trials.front().values,
                                             .best = result.best,
                                             .trials = result.trials}));
  return html::page(fmt::format("Tuning {} on {}", program, gpu.name), body);
}

} // namespace kiln::rtc::attach
