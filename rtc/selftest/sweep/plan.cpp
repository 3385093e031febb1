#include "rtc/selftest/sweep/plan.hpp"

#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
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

/// Of a range of integers; 0 for any other parameter.
std::uint64_t steps_of(const Parameter& parameter) {
  const auto bottom = parameter.min ? integer_of(*parameter.min) : std::nullopt;
  const auto top = parameter.max ? integer_of(*parameter.max) : std::nullopt;
  if (!parameter.values.empty() || !bottom || !top || *top < *bottom) return 0;
  return (static_cast<std::uint64_t>(*top) - static_cast<std::uint64_t>(*bottom)) /
         static_cast<std::uint64_t>(std::max<std::int64_t>(parameter.step, 1));
}

/// The values that may take more shared memory than the present one, those that may take most first.
struct Ascent {
  Axis values;
  bool takes_more = false; ///< One was seen to.
};

Ascent ascent_of(const Parameter& parameter, Axis axis, const SharedBytes& measured, bool has_failed) {
  const int present = measured.at("");
  const auto integer = [](const Assignment& each) { return integer_of(each.value); };
  const auto own = parameter.value ? integer_of(*parameter.value) : std::nullopt;
  const auto bytes = [&](const Assignment& each) {
    const auto known = measured.find(text_of({each}));
    return known == measured.end() ? std::nullopt : std::optional(known->second);
  };
  const auto is_below = [&](const Assignment& each) { return own && integer(each) && integer(each) < own; };
  const bool falls =
      std::ranges::any_of(axis, [&](const auto& each) { return is_below(each) && bytes(each) > present; });
  const bool takes_more = std::ranges::any_of(axis, [&](const Assignment& each) {
    return bytes(each) > present || (is_below(each) && bytes(each).value_or(present) < present);
  });

  // An assert may forbid the end of a range, and allow a value inside it.
  constexpr std::uint64_t most_inside = 256;
  if (const std::uint64_t steps = steps_of(parameter); !has_failed && steps != 0) {
    const auto step = static_cast<std::uint64_t>(std::max<std::int64_t>(parameter.step, 1));
    const auto bottom = static_cast<std::uint64_t>(integer_of(*parameter.min).value_or(0));
    for (std::uint64_t at = steps / most_inside + 1, stride = at; at < steps && at >= stride; at += stride)
      axis.push_back({parameter.name, static_cast<std::int64_t>(bottom + (at * step))});
  }
  std::erase_if(axis, [&](const Assignment& each) {
    if (bytes(each).value_or(present) != present) return bytes(each) < present;
    return own && (integer(each) == own || is_below(each) != falls);
  });
  std::ranges::sort(axis, [&](const Assignment& a, const Assignment& b) {
    if (own) return falls ? integer(a) < integer(b) : integer(b) < integer(a);
    return std::pair(bytes(b).value_or(INT_MAX), b.value.text()) <
           std::pair(bytes(a).value_or(INT_MAX), a.value.text());
  });
  return {std::move(axis), takes_more};
}

void consider(const Settings& base, Trial trial, Plan& plan) {
  if (applied(base, trial))
    plan.trials.push_back(std::move(trial));
  else
    ++plan.skipped;
}

} // namespace

std::string text_of(const Trial& trial) {
  return join(transformed(trial, [](const Assignment& each) { return each.name + "=" + each.value.text(); }), ", ");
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

std::vector<Trial> plan_corners(const Settings& base, const SharedBytes& measured,
                                std::span<const Assignment> avoided) {
  std::vector<Ascent> ascents;
  for (Axis& axis : axes_of(base, avoided)) {
    const Parameter parameter = base.parameter(axis.front().name);
    const bool has_failed = std::ranges::count(avoided, parameter.name, &Assignment::name) != 0;
    ascents.push_back(ascent_of(parameter, std::move(axis), measured, has_failed));
  }
  std::vector<Trial> corners;
  for (std::size_t first = 0; first < ascents.size(); ++first) {
    if (first != 0 && !ascents[first].takes_more) continue;
    std::vector<std::size_t> order(ascents.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::sort(order, {}, [&](std::size_t at) { return std::tuple(!ascents[at].takes_more, at != first, at); });
    Trial corner;
    for (const std::size_t at : order)
      for (const Assignment& assignment : ascents[at].values) {
        corner.push_back(assignment);
        if (applied(base, corner)) break;
        corner.pop_back();
      }
    // In the order of any other trial, so that equal ones have one text.
    Trial sorted;
    for (const Ascent& ascent : ascents)
      if (const auto set = std::ranges::find_first_of(corner, ascent.values); set != corner.end())
        sorted.push_back(*set);
    if (!sorted.empty()) corners.push_back(std::move(sorted));
  }
  return corners;
}

double size_of_space(const Settings& base) {
  double size = 1;
  for (const Axis& axis : axes_of(base, {}))
    size *= 1 + std::max(static_cast<double>(axis.size()), static_cast<double>(steps_of(base.parameter(axis[0].name))));
  return size;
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
