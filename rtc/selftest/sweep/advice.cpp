#include "rtc/selftest/sweep/advice.hpp"

#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kiln::selftest {
namespace {

/// True for every value but this one. Empty for a type that expressions cannot compare.
std::string excluding(const Settings& base, const Assignment& assignment) {
  if (base.parameter(assignment.name).type == "enum")
    return fmt::format("{0} != {0}.{1}", assignment.name, assignment.value.text());
  if (const bool* flag = std::get_if<bool>(&assignment.value.data())) return (*flag ? "!" : "") + assignment.name;
  if (const auto* extents = std::get_if<std::vector<int>>(&assignment.value.data());
      extents != nullptr && is_block_shape(assignment.name)) {
    std::vector<std::string> terms;
    terms.reserve(extents->size());
    for (const int extent : *extents)
      terms.push_back(fmt::format("{}.{} != {}", assignment.name, "xyz"[terms.size()], extent));
    return join(terms, " || ");
  }
  return integer_of(assignment.value) ? assignment.name + " != " + assignment.value.text() : "";
}

/// The most steps, below `failing`, at which it still builds. It builds at 0.
std::uint64_t last_that_builds(std::uint64_t failing, const std::function<std::optional<bool>(std::uint64_t)>& fails) {
  constexpr std::uint64_t most_forbidden = 64;
  std::uint64_t builds = 0;
  for (std::uint64_t cleared = 0; failing - cleared > 1;) {
    const std::uint64_t middle = std::midpoint(cleared, failing);
    // The next legal value below stands for one that an assert forbids.
    std::uint64_t at = middle;
    std::optional<bool> failed = fails(at);
    while (!failed && at - 1 > cleared && middle - at < most_forbidden) failed = fails(--at);
    if (failed == false) builds = at;
    if (failed == true)
      failing = at;
    else
      cleared = middle;
  }
  return builds;
}

/// Bisects between the present value, which builds, and the end of the range, which does not.
/// Empty unless the parameter is an integer with a range.
std::string bounding(const Parameter& parameter, const Value& failing, const Fails& fails) {
  const auto present = parameter.value ? integer_of(*parameter.value) : std::nullopt;
  const auto end = integer_of(failing);
  if (!parameter.values.empty() || !present || !end) return "";
  // Unsigned, because a range may be wider than an int64 can count.
  const bool up = *end > *present;
  const auto from = static_cast<std::uint64_t>(*present);
  const auto to = static_cast<std::uint64_t>(*end);
  const auto step = static_cast<std::uint64_t>(std::max<std::int64_t>(parameter.step, 1));
  const auto after = [&](std::uint64_t steps) {
    return static_cast<std::int64_t>(up ? from + steps * step : from - steps * step);
  };
  const std::uint64_t last = last_that_builds((up ? to - from : from - to) / step, [&](std::uint64_t steps) {
    return fails({{parameter.name, after(steps)}});
  });
  return fmt::format("{} {} {}", parameter.name, up ? "<=" : ">=", after(last));
}

} // namespace

Trial narrowed(Trial failing, const Fails& fails) {
  for (std::size_t index = 0; index < failing.size() && failing.size() > 1;) {
    Trial fewer = failing;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
    if (fails(fewer).value_or(false))
      failing = std::move(fewer);
    else
      ++index;
  }
  return failing;
}

std::string advice_for(const Settings& base, const Trial& failing, const Fails& fails) {
  std::vector<std::string> terms = transformed(failing, [&](const Assignment& each) { return excluding(base, each); });
  if (failing.size() == 1)
    if (std::string bound = bounding(base.parameter(failing[0].name), failing[0].value, fails); !bound.empty())
      terms[0] = std::move(bound);
  if (std::ranges::count(terms, "") != 0)
    return "no assert can refuse " + text_of(failing) + ": mend the source, or narrow \"values\", \"min\" or \"max\"";
  return fmt::format(R"(mend the source, or add the assert {{"that": "{}"}})", join(terms, " || "));
}

} // namespace kiln::selftest
