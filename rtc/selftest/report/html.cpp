#include "src/report/html.hpp"

#include "rtc/selftest/findings/findings.hpp"
#include "rtc/selftest/report/formats.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::selftest {
namespace {

using html::escape;

std::string_view level_class(Level level) {
  constexpr std::array classes{"muted", "warn", "bad"};
  return classes.at(static_cast<std::size_t>(level));
}

std::string place_html(const Location& where) {
  return where.file.empty() ? "" : "<code>" + escape(where.text()) + "</code> ";
}

std::string finding_card(const Finding& finding, std::size_t index) {
  std::string card =
      fmt::format(R"(<div class="card" id="finding-{}"><p><span class="badge {}">{}</span> <b>{}</b> {}</p>)"
                  R"(<p>{}</p><p class="muted">{}</p>)",
                  index, level_class(finding.level), level_name(finding.level), escape(finding.rule),
                  place_html(finding.where), escape(finding.message), escape(scope_of(finding)));
  for (const Note& note : finding.notes)
    card += R"(<p class="muted">)" + place_html(note.where) + escape(note.message) + "</p>";
  if (!finding.log.empty())
    card += "<details><summary>The compiler's log</summary><pre>" + escape(finding.log) + "</pre></details>";
  return card + "</div>\n";
}

std::string figures_html(const KernelResult& kernel) {
  if (kernel.status == Status::scanned) return fmt::format("{} FP64", kernel.fp64_instructions);
  if (kernel.status == Status::failed) return R"(<span class="bad">failed</span>)";
  if (kernel.status == Status::skipped) return R"(<span class="muted">skipped</span>)";
  if (kernel.limited_by.empty()) return R"(<span class="good">built</span>)";

  const Resources& used = kernel.resources;
  std::string cell = fmt::format(R"(<b>{}</b> <small class="muted">{} &times; {}</small>{})"
                                 R"(<small><span class="muted">by {}</span><br>{} registers)",
                                 percent(kernel.occupancy), kernel.resident_blocks, kernel.threads,
                                 html::bar(kernel.occupancy), escape(kernel.limited_by), used.registers);
  const auto line = [&](int figure, std::string_view unit) {
    if (figure > 0) cell += fmt::format("<br>{} {}", figure, unit);
  };
  line(used.shared_bytes + kernel.dynamic_shared_bytes, "B shared");
  line(used.stack_bytes, "B stack");
  line(used.spill_bytes, "B spilled");
  line(kernel.fp64_instructions, "FP64");
  return cell + "</small>";
}

/// A link to the first finding of each rule.
std::string finding_links(const Report& report, const std::string& target, const KernelResult& kernel) {
  std::string links;
  std::vector<std::string> linked;
  for (std::size_t index = 0; index < report.findings.size(); ++index) {
    const Finding& finding = report.findings[index];
    if (!concerns(finding, target, kernel) || std::ranges::count(linked, finding.rule) != 0) continue;
    linked.push_back(finding.rule);
    links += fmt::format(R"(<br><a class="badge {}" href="#finding-{}">{}</a>)", level_class(finding.level), index,
                         escape(finding.rule));
  }
  return links;
}

std::string matrix_html(const Report& report) {
  std::string head = "<th>kernel</th>";
  for (const TargetResult& target : report.targets) head += "<th>" + escape(target.name) + "</th>";
  std::string rows;
  for (const std::string& name : kernel_names(report)) {
    rows += "<tr><th>" + escape(name) + "</th>";
    for (const TargetResult& target : report.targets) {
      const auto kernel = std::ranges::find(target.kernels, name, &KernelResult::name);
      rows +=
          "<td>" +
          (kernel == target.kernels.end() ? "" : figures_html(*kernel) + finding_links(report, target.name, *kernel)) +
          "</td>";
    }
    rows += "</tr>\n";
  }
  return "<h2>Kernels</h2>\n"
         R"(<p class="muted">Occupancy, resident blocks &times; threads, and what limits them.</p>)" +
         html::table(head, rows);
}

std::string changes_html(const Report& report) {
  const std::string title = "<h2>Changes since <code>" + escape(report.baseline) + "</code></h2>\n";
  if (report.changes.empty()) return title + "<p>None.</p>\n";
  std::string rows;
  for (const Change& change : report.changes)
    rows += fmt::format(
        R"(<tr><td>{}</td><td>{}</td><td>{}</td><td class="num">{}</td><td class="num">{}</td><td>{}</td></tr>)"
        "\n",
        escape(change.target), escape(change.kernel), escape(change.figure), escape(figure_text(change.before)),
        escape(figure_text(change.after)), change.worse ? R"(<span class="badge warn">worse</span>)" : "");
  return title + html::table(R"(<th>target</th><th>kernel</th><th>figure</th><th class="num">before</th>)"
                             R"(<th class="num">after</th><th></th>)",
                             rows);
}

std::string targets_html(const Report& report) {
  std::string rows;
  for (const TargetResult& target : report.targets) {
    rows += fmt::format(R"(<tr><th>{}</th><td class="num">{}</td><td>{}</td><td>)", escape(target.name),
                        target.warp_size, escape(target.compiler));
    for (const std::string& line : activities_of(target)) rows += escape(line) + "<br>";
    rows += "</td></tr>\n";
  }
  return "<h2>Targets</h2>\n" + html::table("<th>target</th><th>warp</th><th>compiler</th><th></th>", rows);
}

} // namespace

std::string to_html(const Report& report) {
  std::string body =
      fmt::format(R"(<p><b class="{}">{}</b> <code class="muted">{}</code></p>)"
                  "\n",
                  report.ok() ? "good" : "bad", verdict_of(report, report.findings), escape(report.file));
  body += matrix_html(report);
  if (!report.findings.empty()) body += "<h2>Findings</h2>\n";
  for (std::size_t index = 0; index < report.findings.size(); ++index)
    body += finding_card(report.findings[index], index);
  if (!report.baseline.empty()) body += changes_html(report);
  return html::page("Self-test of " + report.program, body + targets_html(report));
}

} // namespace kiln::selftest
