#include "rtc/selftest/rules/unused.hpp"

#include <algorithm>

namespace kiln::selftest {
namespace {

bool any_names(const std::set<const source::File*>& files, std::string_view identifier) {
  return std::ranges::any_of(files, [&](const source::File* file) { return file->scan.names(identifier); });
}

/// `owner` is empty for a constant of the program. That of a kernel is visible where the kernel is named.
bool is_named(const params::Constant& constant, const std::string& owner, const ProgramSources& sources) {
  return std::ranges::any_of(sources.files(), [&](const auto& entry) {
    const auto& [kernel, files] = entry;
    return (owner.empty() || owner == kernel || any_names(files, owner)) && any_names(files, constant.name);
  });
}

} // namespace

void check_unused(const params::Resolved& resolved, const ProgramSources& sources,
                  const std::set<std::string>& read_by_expressions, Findings& findings) {
  // A source that could not be read might name any of them.
  const auto unread = [&](const params::Kernel& kernel) {
    return !kernel.source.empty() && !sources.files().contains(kernel.name);
  };
  if (sources.files().empty() || std::ranges::any_of(resolved.kernels, unread)) return;

  const auto check = [&](const params::Constant& constant, const std::string& owner) {
    if (read_by_expressions.contains(constant.key) || is_named(constant, owner, sources) ||
        sources.defaults().allows(rules::unused_constant.id, constant.declared.line))
      return;
    Finding finding{.level = Level::warning,
                    .where = constant.declared,
                    .message = "no kernel or expression reads " + constant.key + ", so setting it changes no code"};
    if (!owner.empty()) finding.kernels = {owner};
    findings.add(rules::unused_constant, constant.key, std::move(finding));
  };
  for (const params::Constant& constant : resolved.constants) check(constant, "");
  for (const params::Kernel& kernel : resolved.entries())
    if (!kernel.source.empty())
      for (const params::Constant& constant : kernel.constants) check(constant, kernel.name);
}

} // namespace kiln::selftest
