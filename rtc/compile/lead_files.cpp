#include "rtc/compile/lead_files.hpp"

#include "src/emit/wrapper.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;

std::optional<std::pair<std::size_t, Directive>> guard_of(const std::vector<Directive>& all, std::size_t leading) {
  std::size_t first = 0;
  while (first < leading && (all[first].keyword == "line" || all[first].keyword == "pragma")) ++first;
  if (first + 1 >= leading || all[first].keyword != "ifndef" || all[first + 1].keyword != "define" ||
      all[first].macro() != all[first + 1].macro())
    return std::nullopt;
  int depth = 1;
  for (std::size_t at = first + 1; at < all.size(); ++at) {
    if (depth == 1 && all[at].keyword.starts_with("el")) break;
    depth += static_cast<int>(all[at].opens_conditional()) - static_cast<int>(all[at].keyword == "endif");
    // One that closes sooner is a default for a macro, which may well be defined.
    if (depth == 0)
      return at + 1 == all.size() && at > first + 2 ? std::optional(std::pair(first, all[at])) : std::nullopt;
  }
  return std::nullopt;
}

} // namespace

LeadFiles::LeadFiles(const params::Resolved& resolved) {
  const auto add = [&](const std::vector<params::Constant>& constants) {
    for (const params::Constant& constant : constants)
      if (constant.value) macros_.insert(constant.name);
  };
  if (std::ranges::any_of(resolved.kernels, &params::Kernel::defines)) add(resolved.constants);
  for (const params::Kernel& kernel : resolved.kernels)
    if (kernel.defines) add(kernel.constants);
  for (const std::string& name : macros_) macro_names_.add(name, 0);
}

const LeadFile& LeadFiles::of(std::string_view text) {
  const Digest digest = Digest::of(text);
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = files_.try_emplace(digest);
  if (is_new) {
    known->second = read(text);
    known->second.digest = digest;
  }
  return known->second;
}

LeadFile LeadFiles::read(std::string_view text) const {
  constexpr std::string_view blanks = " \t\r\n";
  const source::Scan scan(text);
  const std::string_view code = scan.code();
  LeadFile file{.code_begins = std::min(code.find_first_not_of(blanks), code.size())};
  for (const Directive& directive : scan.directives()) {
    for (const source::HeaderName& header : directive.headers)
      (directive.includes() ? file.headers : file.asked_for).insert(header.name);
    if (directive.begin != file.code_begins) continue;
    file.leading.push_back(directive);
    file.code_begins = std::min(code.find_first_not_of(blanks, directive.end), code.size());
  }
  file.guard = guard_of(scan.directives(), file.leading.size());
  const std::size_t opening = file.guard ? file.guard->first + 2 : 1; // After the `#line` that each file has.
  for (std::size_t at = 0; at < scan.directives().size(); ++at) {
    if (const Directive& each = scan.directives()[at]; each.keyword != "pragma" || trim(each.rest) != "once") continue;
    if (!file.once && at <= opening && at < file.leading.size())
      file.once = at;
    else
      file.hides_once = true;
  }
  for (const char* operand : {"\"once\"", "(once)"}) // Of `_Pragma`, or of a macro around it.
    file.hides_once = file.hides_once || text.find(operand) != std::string_view::npos;
  file.names_the_wrapper =
      std::ranges::any_of(std::array{"params::", "::params", "namespace params"},
                          [&](const char* use) { return code.find(use) != std::string_view::npos; });
  file.names_a_macro = names_a_macro(code);
  return file;
}

} // namespace kiln::rtc
