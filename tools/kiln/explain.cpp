#include "src/params/resolved.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/flags.hpp"
#include "tools/kiln/json_output.hpp"

#include <kiln/runtime.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace kiln::cli {
namespace {

/// The parameters, with a `blocks` that needs `sm_count` as its number on a device, or else as its expression.
std::vector<Parameter> explained_parameters(const Settings& settings, int sm_count) {
  std::vector<Parameter> parameters = settings.parameters();
  std::size_t kernel = 0;
  for (Parameter& parameter : parameters) {
    if (parameter.name != parameter.kernel + ".blocks") continue;
    if (!parameter.value && sm_count > 0 && params::resolve(settings).kernels[kernel].on_backend)
      parameter.value = params::blocks_for(settings, kernel, sm_count);
    if (!parameter.value) parameter.value = std::exchange(parameter.origin.expression, "");
    ++kernel;
  }
  return parameters;
}

Json parameter_json(const Parameter& parameter) {
  // Through its text, so that a float shows its own shortest digits and not those of a double.
  const auto json_of = [](const Value& value) { return Json::parse(params::json_text(value)); };
  Json json{{"value", parameter.value ? json_of(*parameter.value) : Json()},
            {"from", parameter.origin.text()},
            {"type", parameter.type}};
  if (!parameter.origin.selector.empty()) json["selector"] = parameter.origin.selector;
  if (!parameter.origin.expression.empty()) json["expression"] = parameter.origin.expression;
  if (parameter.min) json["min"] = json_of(*parameter.min);
  if (parameter.max) json["max"] = json_of(*parameter.max);
  if (parameter.step != 0) json["step"] = parameter.step;
  for (const Value& choice : parameter.values) json["values"].push_back(json_of(choice));
  if (parameter.tune) json["tune"] = true;
  if (parameter.fixed) json["fixed"] = true;
  if (!parameter.doc.empty()) json["doc"] = parameter.doc;
  return json;
}

void print_explanation_json(const Settings& settings, const std::vector<Parameter>& parameters) {
  Json::object_t values;
  values.reserve(parameters.size());
  // The names are unique, and inserting by key would search all the earlier ones.
  for (const Parameter& parameter : parameters) values.push_back({parameter.name, parameter_json(parameter)});
  const Target& target = settings.target();
  Json report{{"program", settings.program().name()}, {"target", target.name()}, {"warp_size", target.warp_size()}};
  if (!target.device_name().empty()) report["device"] = target.device_name();
  report["values"] = std::move(values);
  print_json(report);
}

std::string explained_value(const Parameter& parameter) {
  if (!parameter.value) return "(not set)";
  if (parameter.name == parameter.kernel + ".blocks" && *parameter.value == Value(0)) return "(automatic)";
  return parameter.value->text();
}

void print_explanation(const Settings& settings, const std::vector<Parameter>& parameters) {
  constexpr std::size_t widest_aligned = 24;
  const Target& target = settings.target();
  const std::string device = target.device_name().empty() ? "" : " (" + target.device_name() + ")";
  std::cout << fmt::format("{} on {}{}, warp size {}\n\n", settings.program().name(), target.name(), device,
                           target.warp_size());
  std::size_t names = 0;
  std::size_t values = 0;
  for (const Parameter& parameter : parameters) {
    names = std::max(names, parameter.name.size());
    if (const std::size_t width = explained_value(parameter).size(); width <= widest_aligned)
      values = std::max(values, width);
  }
  std::string kernel;
  for (const Parameter& parameter : parameters) {
    if (std::exchange(kernel, parameter.kernel) != parameter.kernel) std::cout << '\n';
    std::cout << fmt::format("{:{}}  {:{}}  {}\n", parameter.name, names, explained_value(parameter), values,
                             parameter.origin.text());
  }
}

int explain(const Flags& flags) {
  const Program program = flags.read_program();
  const Settings settings = flags.settings(program, flags.one_target());
  for (const Diagnostic& notice : settings.notices()) print(notice);
  settings.check();
  const bool is_native = flags.targets.empty() || lower_case(flags.targets.front()) == "native";
  const std::vector<Parameter> parameters =
      explained_parameters(settings, is_native ? Device::gpu().info().multiprocessors : 0);
  (flags.json ? print_explanation_json : print_explanation)(settings, parameters);
  return 0;
}

const Registration explain_command(20, "explain", "Show every value and where it came from",
                                   [](const Command& command) {
                                     const auto flags = std::make_shared<Flags>();
                                     flags->declare_without_compiler(command);
                                     command.action([flags] { return explain(*flags); });
                                   });

} // namespace
} // namespace kiln::cli
