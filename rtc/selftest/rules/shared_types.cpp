#include "rtc/selftest/rules/shared_types.hpp"

#include "rtc/image/shared_types.hpp"
#include "rtc/selftest/findings/outcome.hpp"
#include "rtc/selftest/sweep/plan.hpp"
#include "src/support/access.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::selftest {
namespace {

using Records = std::vector<std::vector<rtc::Recorded>>;

Records recorded_in(const Image& image) { return rtc::recorded_in(detail::Access::impl(image)); }

/// Values near the present one, for a parameter that lists none. Padding can hide a small step.
std::vector<Value> neighbours_of(const Parameter& parameter) {
  if (parameter.fixed || !parameter.value || !parameter.values.empty()) return {};
  std::optional<std::int64_t> number = integer_of(*parameter.value);
  if (is_block_shape(parameter.name) && !number) {
    std::vector<Value> shapes;
    const auto shape = parameter.value->as<std::vector<int>>();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      for (const int extent : {shape[axis] * 2, shape[axis] / 2}) {
        std::vector<int> other = shape;
        other[axis] = extent;
        shapes.emplace_back(other);
      }
    }
    return shapes;
  }
  if (parameter.type.ends_with("[]") && !number) {
    const auto twice = []<class T>(const T& held) -> Value {
      T longer = held;
      if constexpr (!std::is_arithmetic_v<T>) longer.insert(longer.end(), held.begin(), held.end());
      return longer;
    };
    return {std::visit(twice, parameter.value->data())};
  }
  if (parameter.type == "float" || parameter.type == "double") return {parameter.value->as<double>() * 2};
  if (!number || !std::in_range<std::int32_t>(*number)) return {};
  return {*number * 2, *number / 2, *number + std::max<std::int64_t>(parameter.step, 1)};
}

Location declaration_of(const Settings& settings, const std::string& key) {
  const params::Resolved& resolved = params::resolve(settings);
  Location place{params::sources_of(settings.program()).defaults};
  for (const params::Kernel& kernel : resolved.entries()) {
    if (key.starts_with(kernel.name + ".")) place = kernel.declared;
    for (const params::Constant& constant : kernel.constants)
      if (constant.key == key) return constant.declared;
  }
  const auto constant = std::ranges::find(resolved.constants, key, &params::Constant::key);
  return constant == resolved.constants.end() ? place : constant->declared;
}

/// Tries other values on one target.
class Trials {
public:
  /// `types` are the indices of those to watch.
  Trials(const Compiler& compiler, const Image& image, std::vector<std::size_t> types)
      : compiler_(compiler), base_(image.settings()), records_(recorded_in(image)), types_(std::move(types)) {}

  void run(const std::string& target, const UserFile& defaults, Findings& findings) const {
    const std::vector<Trial> listed = plan_singles(base_).trials;
    for (const Parameter& parameter : base_.parameters()) {
      const Location declared = declaration_of(base_, parameter.name);
      if (defaults.allows(rules::shared_type.id, declared.line)) continue;
      std::vector<Trial> trials;
      std::ranges::copy_if(listed, std::back_inserter(trials),
                           [&](const Trial& trial) { return trial.front().name == parameter.name; });
      for (const Value& value : neighbours_of(parameter)) trials.push_back({{parameter.name, value}});
      for (auto& [type, message] : changes_by(parameter.name, trials))
        findings.add(rules::shared_type, fmt::format("{} {}", parameter.name, type),
                     {.level = Level::warning,
                      .where = declared,
                      .message = std::move(message),
                      .targets = {target},
                      .kernels = {records_[type].front().kernel},
                      .notes = {{.message = R"(make it "fixed", or have the host call Image::check_type and put )"
                                            "`// kiln: allow shared-type` on its line"}}});
    }
  }

private:
  /// One for each type, and the kernel that the parameter belongs to.
  [[nodiscard]] std::vector<std::string> kernels_for(const std::string& parameter) const {
    std::set<std::string> kernels;
    for (const std::size_t type : types_)
      for (const rtc::Recorded& record : records_[type])
        if (&record == &records_[type].front() || parameter.starts_with(record.kernel + "."))
          kernels.insert(record.kernel);
    return {kernels.begin(), kernels.end()};
  }

  /// For each type, the words for the first trial that changes it.
  [[nodiscard]] std::map<std::size_t, std::string> changes_by(const std::string& parameter,
                                                              const std::vector<Trial>& trials) const {
    std::vector<std::pair<const Trial*, Compilation>> running;
    for (const Trial& trial : trials)
      if (const std::optional<Settings> settings = applied(base_, trial))
        running.emplace_back(&trial, compiler_.start(*settings, kernels_for(parameter)));
    std::map<std::size_t, std::string> changes;
    for (const auto& [trial, compilation] : running) {
      const std::optional<Image> image = outcome_of(compilation).image;
      if (!image) continue;
      const Records records = recorded_in(*image);
      for (const std::size_t type : types_)
        for (const rtc::Recorded& record : records[type])
          if (const rtc::Layout before = records_[type].front().layout; record.layout != before)
            changes.emplace(
                type, fmt::format("an override of {} changes the shared type {}: it has {}, but with {} it has {}",
                                  parameter, params::shared_types_of(base_.program())[type].name, rtc::text_of(before),
                                  text_of(*trial), rtc::text_of(record.layout)));
    }
    return changes;
  }

  const Compiler& compiler_;
  const Settings& base_;
  Records records_;
  std::vector<std::size_t> types_;
};

} // namespace

void check_shared_types(const Compiler& compiler, const std::vector<std::pair<std::string, Image>>& images,
                        const UserFile& defaults, Findings& findings) {
  if (images.empty()) return;
  const auto& types = params::shared_types_of(images.front().second.settings().program());
  std::vector<bool> seen(types.size());
  bool all_compiled = true;
  for (const auto& [target, image] : images) {
    all_compiled = all_compiled && !findings.has_error(rules::compile, target);
    const Records records = recorded_in(image);
    std::vector<std::size_t> first_here;
    for (std::size_t type = 0; type < types.size(); ++type) {
      if (seen[type] || records[type].empty()) continue;
      seen[type] = true;
      first_here.push_back(type);
    }
    if (!first_here.empty()) Trials(compiler, image, std::move(first_here)).run(target, defaults, findings);
  }
  for (std::size_t type = 0; type < types.size() && all_compiled; ++type)
    if (!seen[type])
      findings.add(rules::shared_type, types[type].name,
                   {.where = types[type].declared, .message = rtc::never_recorded(types[type])});
}

} // namespace kiln::selftest
