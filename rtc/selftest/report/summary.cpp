#include "rtc/selftest/report/summary.hpp"

#include "rtc/selftest/findings/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::selftest {
namespace {

constexpr std::size_t most_lines = 5;

bool is_fp64(const Finding& finding) { return finding.rule == rules::fp64.id && !finding.instructions.empty(); }

int count_in(const Finding& finding, const std::string& kernel, const std::string& target) {
  int count = 0;
  for (const Instructions& each : finding.instructions)
    if (each.kernel == kernel && each.target == target) count += each.count;
  return count;
}

/// Its figures are those of the target that has the most.
Finding sum_for(const std::string& kernel, std::vector<const Finding*> lines) {
  Finding sum{.rule = lines.front()->rule, .level = lines.front()->level};
  std::map<std::string, int> totals;
  for (const Finding* line : lines) {
    for (const Instructions& each : line->instructions) {
      if (each.kernel != kernel) continue;
      if (!totals.contains(each.target)) sum.targets.push_back(each.target);
      totals[each.target] += each.count;
    }
  }
  const std::string target = std::ranges::max(sum.targets, {}, [&](const std::string& each) { return totals[each]; });
  std::erase_if(lines, [&](const Finding* line) { return count_in(*line, kernel, target) == 0; });
  std::ranges::sort(lines, {}, [&](const Finding* line) { return std::pair(-count_in(*line, kernel, target), line); });

  sum.where = lines.front()->where;
  sum.kernels = {kernel};
  sum.message = fmt::format("{} has {} from {}{}", kernel,
                            counted(static_cast<std::size_t>(totals[target]), "double-precision instruction"),
                            counted(lines.size(), "line"), sum.targets.size() > 1 ? " on " + target : "");
  for (const Finding* line : std::span(lines).first(std::min(lines.size(), most_lines)))
    sum.notes.push_back({line->where, fmt::format("{} here", count_in(*line, kernel, target))});
  if (lines.size() > most_lines)
    sum.notes.push_back(
        {.message = fmt::format(R"(--json lists the other {}; "budget": {{"fp64": true}} allows them all)",
                                counted(lines.size() - most_lines, "line"))});
  return sum;
}

} // namespace

std::vector<Finding> summed_up(const std::vector<Finding>& findings) {
  if (std::cmp_less_equal(std::ranges::count_if(findings, is_fp64), most_lines)) return findings;
  std::map<std::pair<Level, std::string>, std::vector<const Finding*>> lines;
  for (const Finding& finding : findings)
    for (const Instructions& each : is_fp64(finding) ? finding.instructions : std::vector<Instructions>())
      if (auto& known = lines[{finding.level, each.kernel}]; known.empty() || known.back() != &finding)
        known.push_back(&finding);

  std::vector<Finding> shown;
  for (const Finding& finding : findings) {
    if (!is_fp64(finding)) shown.push_back(finding);
    for (const std::string& kernel : is_fp64(finding) ? finding.kernels : std::vector<std::string>())
      if (auto own = lines.extract({finding.level, kernel})) shown.push_back(sum_for(kernel, std::move(own.mapped())));
  }
  return shown;
}

} // namespace kiln::selftest
