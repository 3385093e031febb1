#pragma once

#include <kiln/selftest.hpp>

// One function for each format, and the wording that they share.
namespace kiln::selftest {

[[nodiscard]] std::string to_text(const Report& report);
[[nodiscard]] std::string to_json(const Report& report);
[[nodiscard]] std::string to_github(const Report& report);
[[nodiscard]] std::string to_junit(const Report& report);
[[nodiscard]] std::string to_sarif(const Report& report);
[[nodiscard]] std::string to_code_quality(const Report& report);
[[nodiscard]] std::string to_html(const Report& report);

/// The targets and kernels of a file that `to_json` wrote. Throws InputError.
[[nodiscard]] std::vector<TargetResult> read_targets(const std::filesystem::path& file);

[[nodiscard]] std::string_view level_name(Level level);
[[nodiscard]] std::string_view status_name(Status status);
/// "50%"
[[nodiscard]] std::string percent(double fraction);
/// One side of a `Change`. The one fraction among them, occupancy, is in percent.
[[nodiscard]] std::string figure_text(const Value& figure);
/// "in find, fit on sm_90, gfx906"; empty if it lists neither.
[[nodiscard]] std::string scope_of(const Finding& finding);
/// The message, then the scope and each note on a line of its own.
[[nodiscard]] std::string details_of(const Finding& finding);
/// "failed: 6 kernels on 9 targets, 1 error, 0 warnings"
[[nodiscard]] std::string verdict_of(const Report& report, const std::vector<Finding>& shown);
/// What the probe and the sweep did for a target, if anything.
[[nodiscard]] std::vector<std::string> activities_of(const TargetResult& target);
/// The kernels of all targets, each once.
[[nodiscard]] std::vector<std::string> kernel_names(const Report& report);
/// Whether the finding lists this kernel and target.
[[nodiscard]] bool concerns(const Finding& finding, const std::string& target, const KernelResult& kernel);

} // namespace kiln::selftest
