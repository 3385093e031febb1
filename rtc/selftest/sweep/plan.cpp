#include "rtc/selftest/sweep/plan.hpp"

#include "src/support/text.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace kiln::selftest {
namespace {

/// The values that one parameter can change to.
using Axis = std::vector<Assignment>;

/// The highest value that lies on a step.
Value range_top(const Parameter& parameter) {
  const auto top = integer_of(*parameter.max);
  const auto bottom = parameter.min ? integer_of(*parameter.min) : 0;
  if (parameter.step <= 1 || !top || !bottom || *top < *bottom) return *parameter.max;
  const auto excess = (static_cast<std::uint64_t>(*top) - static_cast<std::uint64_t>(*bottom)) %
                      static_cast<std::uint64_t>(parameter.step);
  return *top - static_cast<std::int64_t>(excess);
}

std::vector<Value> choices_of(const Parameter& parameter) {
  // Every kernel lists `math`, but it selects flags, not code.
  if (parameter.fixed || parameter.name == "math" || parameter.name.ends_with(".math")) return {};
  if (!parameter.values.empty()) return parameter.values;
  // An array's range is that of each element, but a block's that of its size.
  if (parameter.type.ends_with("[]") && !is_block_shape(parameter.name)) return {};
  if (parameter.type == "bool") return {false, true};
  std::vector<Value> ends;
  if (parameter.min) ends.push_back(*parameter.min);
  if (parameter.max) ends.push_back(range_top(parameter));
  return ends;
}

std::vector<Axis> axes_of(const Settings& base, std::span<const Assignment> avoided) {
  std::vector<Axis> axes;
  for (const Parameter& parameter : base.parameters()) {
    Axis axis;
    std::set<std::string> seen{parameter.value ? parameter.value->text() : ""};
    for (const Value& value : choices_of(parameter)) {
      Assignment assignment{parameter.name, value};
      if (seen.insert(value.text()).second && std::ranges::count(avoided, assignment) == 0)
        axis.push_back(std::move(assignment));
    }
    if (!axis.empty()) axes.push_back(std::move(axis));
  }
  return axes;
}

void consider(const Settings& base, Trial trial, Plan& plan) {
  if (applied(base, trial))
    plan.trials.push_back(std::move(trial));
  else
    ++plan.skipped;
}

} // namespace

std::string text_of(const Trial& trial) {
  std::vector<std::string> parts;
  parts.reserve(trial.size());
  for (const auto& [name, value] : trial) parts.push_back(name + "=" + value.text());
  return join(parts, ", ");
}

std::optional<Settings> applied(const Settings& base, const Trial& trial) {
  try {
    Settings settings = base;
    for (const auto& [name, value] : trial) settings.set(name, value);
    settings.check();
    return settings;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Plan plan_singles(const Settings& base) {
  Plan plan;
  for (const Axis& axis : axes_of(base, {}))
    for (const Assignment& assignment : axis) consider(base, {assignment}, plan);
  return plan;
}

Plan plan_combinations(const Settings& base, int count, std::uint64_t seed, std::span<const Assignment> avoided) {
  constexpr std::int64_t draws_for_each = 50;
  const std::vector<Axis> axes = axes_of(base, avoided);
  std::mt19937_64 random(seed); // Its sequence is standard; that of a distribution is not.
  std::set<std::string> drawn;
  double possible = 1; // Each axis keeps its value or takes one; all but the ways with fewer than two changes.
  for (const Axis& axis : axes) possible *= 1 + static_cast<double>(axis.size());
  for (const Axis& axis : axes) possible -= static_cast<double>(axis.size());
  Plan plan;
  for (std::int64_t draw = 0; draw < draws_for_each * count && std::ssize(plan.trials) < count &&
                              static_cast<double>(drawn.size()) < possible - 1;
       ++draw) {
    // Where asserts are tight, a change to everything is seldom legal, so some draws change little.
    const std::size_t changes = 1 + random() % std::max<std::size_t>(axes.size(), 1);
    Trial trial;
    for (const Axis& axis : axes)
      if (random() % axes.size() < changes) trial.push_back(axis[random() % axis.size()]);
    if (trial.size() > 1 && drawn.insert(text_of(trial)).second) consider(base, std::move(trial), plan);
  }
  return plan;
}

bool is_block_shape(std::string_view name) { return name.ends_with(".threads") || name.ends_with(".items_per_thread"); }

std::optional<std::int64_t> integer_of(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> std::optional<std::int64_t> {
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
          if (std::in_range<std::int64_t>(held)) return static_cast<std::int64_t>(held);
        return std::nullopt;
      },
      value.data());
}

} // namespace kiln::selftest
