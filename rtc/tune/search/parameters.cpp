#include "rtc/tune/search/parameters.hpp"

#include "rtc/tune/search/constraints.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::tuning {
namespace {

InputError cannot_tune(const Parameter& parameter, const std::string& why) {
  return InputError(Diagnostic{.where = parameter.origin.where,
                               .message = fmt::format("{} cannot be tuned: {}", parameter.name, why),
                               .key = parameter.name});
}

template <class Real> std::vector<Value> grid_between(const Parameter& parameter) {
  constexpr int intervals = 32;
  const Real low = parameter.min->as<Real>();
  const Real high = parameter.max->as<Real>();
  if (!std::isfinite(low) || !std::isfinite(high)) throw cannot_tune(parameter, "its range is not finite");
  std::vector<Value> grid;
  for (int i = 0; i <= intervals; ++i) grid.emplace_back(std::lerp(low, high, static_cast<Real>(i) / intervals));
  if (parameter.value) grid.push_back(*parameter.value);
  return grid;
}

Axis integer_range(const Parameter& parameter) {
  const std::int64_t step = std::max<std::int64_t>(parameter.step, 1);
  auto first = parameter.min->as<std::int64_t>();
  // In step with the current value, which is known to be allowed.
  if (const auto now = parameter.value ? parameter.value->as<std::int64_t>() : first; now > first)
    first += static_cast<std::int64_t>((static_cast<std::uint64_t>(now) - static_cast<std::uint64_t>(first)) % step);
  return {parameter.name, first, parameter.max->as<std::int64_t>(), step};
}

Axis axis_for(const Parameter& parameter) {
  if (!parameter.values.empty()) return {parameter.name, parameter.values};
  if (parameter.type == "bool") return {parameter.name, {false, true}};
  if (parameter.type.ends_with("[]")) throw cannot_tune(parameter, "it is an array");
  if (!parameter.min || !parameter.max)
    throw cannot_tune(parameter, std::string(R"(it needs "values", or "min" and "max")") +
                                     (parameter.name.ends_with(".blocks") ? " that do not read sm_count" : ""));
  if (parameter.type == "float") return {parameter.name, grid_between<float>(parameter)};
  if (parameter.type == "double") return {parameter.name, grid_between<double>(parameter)};
  try {
    return integer_range(parameter);
  } catch (const InputError&) {
    throw cannot_tune(parameter, R"(its range exceeds an int64; list its "values" instead)");
  }
}

std::optional<Value> value_or_expression(const Parameter& parameter) {
  if (parameter.value || parameter.origin.expression.empty()) return parameter.value;
  return parameter.origin.expression;
}

void check_names(const Settings& settings, const TuneOptions& options) {
  const std::vector<std::string> kernels = settings.program().kernels();
  for (const std::string& kernel : options.kernels)
    if (std::ranges::count(kernels, kernel) == 0)
      throw InputError(fmt::format("there is no kernel '{}' to tune{}", kernel, suggestion(kernel, kernels)));
  for (const std::string& name : options.parameters)
    if (const Parameter parameter = settings.parameter(name); !parameter.tune)
      throw cannot_tune(parameter, R"(the defaults file does not give it "tune": true)");
  for (const std::string& name : options.host_parameters) (void)settings.parameter(name);
}

bool is_wanted(const Parameter& parameter, const TuneOptions& options) {
  return (options.kernels.empty() && options.parameters.empty()) ||
         std::ranges::count(options.kernels, parameter.kernel) > 0 ||
         std::ranges::count(options.parameters, parameter.name) > 0;
}

} // namespace

ParameterSpace::ParameterSpace(const Settings& current, const TuneOptions& options) : current_(current) {
  current.check();
  check_names(current, options);
  Point now;
  for (const Parameter& parameter : current.parameters()) {
    if (!parameter.tune || !is_wanted(parameter, options)) continue;
    const Axis& axis = space_.axes.emplace_back(axis_for(parameter));
    const std::optional<Value> value = value_or_expression(parameter);
    if (const auto index = value ? axis.find(value->text()) : std::nullopt) now.push_back(*index);
  }
  if (space_.axes.empty())
    throw InputError(fmt::format(R"(nothing to tune: no parameter of {} has "tune": true on {})",
                                 options.kernels.empty() ? current.program().name() : join(options.kernels, " or "),
                                 current.target().name()));
  if (now.size() == space_.axes.size()) current_point_ = now;

  space_.first_breach = [constraints = std::make_shared<Constraints>(current, space_.axes)](const Point& point) {
    return constraints->first_breach(point);
  };
  space_.allows = [this](const Point& point) {
    if (space_.first_breach(point)) return false;
    try {
      settings(point).check();
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
}

std::vector<std::string> SettingsSpace::names() const { return transformed(space_.axes, &Axis::name); }

std::map<std::string, std::string> SettingsSpace::spell(const Point& point) const {
  std::map<std::string, std::string> spelled;
  for (const auto& [name, value] : space_.values(point)) spelled[name] = value.text();
  return spelled;
}

std::optional<Point> SettingsSpace::find(const std::map<std::string, std::string>& spelled) const {
  Point point;
  for (const Axis& axis : space_.axes)
    if (const auto value = spelled.find(axis.name()); value != spelled.end())
      if (const std::optional<std::uint64_t> index = axis.find(value->second)) point.push_back(*index);
  return spelled.empty() || point.size() == space_.axes.size() ? std::optional(point) : std::nullopt;
}

Settings ParameterSpace::settings(const Point& point) const {
  Settings changed = current_;
  for (std::size_t at = 0; at < point.size(); ++at)
    changed.set(space_.axes[at].name(), space_.axes[at].value(point[at]));
  return changed;
}

std::map<std::string, Value> ParameterSpace::values(const Point& point) const {
  const Settings changed = settings(point);
  std::map<std::string, Value> found;
  for (const Axis& axis : space_.axes)
    if (const std::optional<Value> value = value_or_expression(changed.parameter(axis.name())))
      found.emplace(axis.name(), *value);
  return found;
}

bool is_only_a_bound(std::string_view name) {
  return name.ends_with(".min_blocks") || name.ends_with(".waves_per_simd") || name.ends_with(".max_registers");
}

std::string describe(const std::map<std::string, Value>& values) {
  std::vector<std::string> pairs;
  pairs.reserve(values.size());
  for (const auto& [name, value] : values) pairs.push_back(name + "=" + value.text());
  return join(pairs, ", ");
}

} // namespace kiln::tuning
