#include "rtc/selftest/report/formats.hpp"

#include "rtc/selftest/findings/findings.hpp"
#include "src/support/floating_point.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::selftest {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> possible_roots(const fs::path& file) {
  std::error_code ignored;
  std::vector<fs::path> roots;
  for (const char* variable : {"GITHUB_WORKSPACE", "CI_PROJECT_DIR"})
    if (const auto folder = environment(variable)) roots.push_back(fs::canonical(*folder, ignored));
  for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path())
    if (fs::exists(folder / ".git", ignored)) roots.push_back(folder);
  roots.push_back(fs::current_path(ignored));
  return roots;
}

/// Relative to the repository that holds it: CI's workspace, else the nearest folder with a `.git`,
/// else the working directory. A path that is in none of them, or names no file, stays as it is.
std::string repository_path(const std::string& file) {
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  if (error) return file;
  for (const fs::path& root : possible_roots(real)) {
    const fs::path relative = real.lexically_relative(root);
    if (!relative.empty() && *relative.begin() != "..") return relative.generic_string();
  }
  return real.generic_string();
}

Report with_repository_paths(Report report) {
  std::map<std::string, std::string> known;
  const auto relate = [&](std::string& file) {
    const auto [at, is_new] = known.try_emplace(file);
    if (is_new) at->second = repository_path(file);
    file = at->second;
  };
  relate(report.file);
  for (Finding& finding : report.findings) {
    relate(finding.where.file);
    for (Note& note : finding.notes) relate(note.where.file);
  }
  return report;
}

/// Compilers count bytes. The reader of JSON counts code points already.
Report with_code_point_columns(Report report) {
  std::map<std::string, std::pair<std::string, std::vector<std::string_view>>> files;
  const auto convert = [&](Location& where) {
    if (where.line < 1 || where.column < 2 || where.file == report.file || where.file.ends_with(".json")) return;
    const auto [at, is_new] = files.try_emplace(where.file);
    auto& [text, lines] = at->second;
    if (std::error_code ignored; is_new && fs::is_regular_file(where.file, ignored)) {
      text = read_file(where.file).value_or("");
      lines = split(text, '\n');
    }
    if (where.line > std::ssize(lines)) return;
    const std::string_view before =
        lines[static_cast<std::size_t>(where.line - 1)].substr(0, static_cast<std::size_t>(where.column - 1));
    where.column -= static_cast<int>(std::ranges::count_if(before, [](char c) { return (c & 0xC0) == 0x80; }));
  };
  for (Finding& finding : report.findings) {
    convert(finding.where);
    for (Note& note : finding.notes) convert(note.where);
  }
  return report;
}

} // namespace

std::string render(const Report& report, Format format) {
  const FloatingPointScope exact;
  switch (format) {
  case Format::text: return to_text(report);
  case Format::json: return to_json(report);
  case Format::github: return to_github(with_repository_paths(report));
  case Format::junit: return to_junit(with_repository_paths(report));
  case Format::sarif: return to_sarif(with_repository_paths(with_code_point_columns(report)));
  case Format::codequality: return to_code_quality(with_repository_paths(report));
  case Format::html: return to_html(report);
  }
  throw InputError("there is no such report format");
}

std::string_view level_name(Level level) {
  constexpr std::array names{"notice", "warning", "error"};
  return names.at(static_cast<std::size_t>(level));
}

std::string_view status_name(Status status) {
  constexpr std::array names{"built", "failed", "skipped", "scanned"};
  return names.at(static_cast<std::size_t>(status));
}

std::string percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }

std::string figure_text(const Value& figure) {
  const double* fraction = std::get_if<double>(&figure.data());
  return fraction != nullptr ? percent(*fraction) : figure.text();
}

std::string scope_of(const Finding& finding) {
  constexpr std::size_t most = 12;
  std::vector<std::string> parts;
  if (!finding.kernels.empty()) parts.push_back("in " + abridge(finding.kernels, most));
  if (!finding.targets.empty()) parts.push_back("on " + abridge(finding.targets, most));
  return join(parts, " ");
}

std::string details_of(const Finding& finding) {
  std::string text = finding.message;
  if (const std::string scope = scope_of(finding); !scope.empty()) text += "\n" + scope;
  for (const Note& note : finding.notes)
    text += "\n" + (note.where.file.empty() ? "" : note.where.text() + ": ") + "note: " + note.message;
  return text;
}

std::string verdict_of(const Report& report, const std::vector<Finding>& shown) {
  const auto findings = [&](Level level) {
    return counted(static_cast<std::size_t>(std::ranges::count(shown, level, &Finding::level)), level_name(level));
  };
  return fmt::format("{}: {} on {}, {}, {}", report.ok() ? "passed" : "failed",
                     counted(kernel_names(report).size(), "kernel"), counted(report.targets.size(), "target"),
                     findings(Level::error), findings(Level::warning));
}

std::vector<std::string> activities_of(const TargetResult& target) {
  std::vector<std::string> lines;
  if (!target.device.empty())
    lines.push_back(fmt::format("probe: {} read back from {}",
                                counted(static_cast<std::size_t>(target.values_probed), "value"), target.device));
  if (target.sweep)
    lines.push_back(fmt::format("sweep: {} built, {} failed, {} skipped as forbidden",
                                counted(static_cast<std::size_t>(target.sweep->built), "setting"), target.sweep->failed,
                                target.sweep->skipped));
  return lines;
}

std::vector<std::string> kernel_names(const Report& report) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const TargetResult& target : report.targets)
    for (const KernelResult& kernel : target.kernels)
      if (seen.insert(kernel.name).second) names.push_back(kernel.name);
  return names;
}

bool concerns(const Finding& finding, const std::string& target, const KernelResult& kernel) {
  // Where the pairs are known, a kernel is not blamed for what only another does on this target.
  if (finding.rule == rules::compile.id && kernel.status != Status::failed) return false;
  if (!finding.instructions.empty())
    return std::ranges::any_of(finding.instructions, [&](const Instructions& each) {
      return each.target == target && each.kernel == kernel.name;
    });
  return std::ranges::count(finding.targets, target) != 0 && std::ranges::count(finding.kernels, kernel.name) != 0;
}

} // namespace kiln::selftest
