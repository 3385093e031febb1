#include "src/params/resolved.hpp"
#include "src/report/printable.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/application.hpp"
#include "tools/kiln/json_output.hpp"

#include <kiln/compile.hpp>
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

/// For each kernel of an application, its C++ name and the bounds that it was built with.
using BuiltBounds = std::map<std::string, Json>;

BuiltBounds built_bounds(const Settings& settings, const CompileOptions& options) {
  BuiltBounds all;
  for (const params::Kernel& kernel : params::resolve(settings).kernels) {
    if (!kernel.built) continue;
    Json& own = all[kernel.key] = {{"name", kernel.entry}, {"built", Json::object()}};
    for (const auto& [bound, value] :
         {std::pair("threads", kernel.built->threads), std::pair("min_blocks", kernel.built->min_blocks),
          std::pair("max_registers", kernel.built->max_registers)})
      if (value != 0) own["built"][bound] = value;
    if (!kernel.built->obstacle.empty()) own["cannot_change"] = kernel.built->obstacle;
    for (const params::Variant& variant : kernel.variants) own["variants"].push_back(Json::parse(variant.json()));
  }
  // Only the bitcode has AMD's second bound, and only a compiler can read that.
  if (!all.empty() && settings.target().backend() == Backend::hip) try {
      for (const Image image = compile(Settings(settings.program(), settings.target()), options);
           const CompiledKernel& kernel : image.kernels())
        if (kernel.resources.waves_per_simd != 0)
          all[kernel.name]["built"]["waves_per_simd"] = kernel.resources.waves_per_simd;
    } catch (const Error& error) {
      print({.level = Level::notice, .message = "waves_per_simd as built is not shown: " + error.diagnostic().message});
    }
  return all;
}

std::string heading_of(const std::string& key, const Json& kernel) {
  std::vector<std::string> bounds;
  for (const auto& [bound, value] : kernel["built"].items()) bounds.push_back(bound + " " + value.dump());
  std::string text = fmt::format("{} is {}, built with {}\n", key, printable(kernel["name"].get<std::string>()),
                                 bounds.empty() ? "no bound" : join(bounds, ", "));
  if (kernel.contains("cannot_change"))
    text += "its bounds cannot change: " + kernel["cannot_change"].get<std::string>() + '\n';
  return text;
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

void print_explanation_json(const Settings& settings, const std::vector<Parameter>& parameters,
                            const BuiltBounds& built) {
  Json::object_t values;
  values.reserve(parameters.size());
  // The names are unique, and inserting by key would search all the earlier ones.
  for (const Parameter& parameter : parameters) values.push_back({parameter.name, parameter_json(parameter)});
  const Target& target = settings.target();
  Json report{{"program", settings.program().name()}, {"target", target.name()}, {"warp_size", target.warp_size()}};
  if (!target.device_name().empty()) report["device"] = target.device_name();
  if (!built.empty()) report["kernels"] = Json::object_t(built.begin(), built.end());
  report["values"] = std::move(values);
  print_json(report);
}

std::string explained_value(const Parameter& parameter) {
  if (!parameter.value) return "(not set)";
  if (parameter.name == parameter.kernel + ".blocks" && *parameter.value == Value(0)) return "(automatic)";
  return parameter.value->text();
}

void print_variants(const Settings& settings, const std::string& key, std::size_t width) {
  for (const params::Kernel& kernel : params::resolve(settings).kernels) {
    if (kernel.key != key || kernel.variants.empty()) continue;
    std::cout << fmt::format("{:{}}  {}\n", key + ".variants", width, kernel.variants_set.text());
    for (const params::Variant& variant : kernel.variants) std::cout << "  " << variant.json() << '\n';
  }
}

void print_explanation(const Settings& settings, const std::vector<Parameter>& parameters, const BuiltBounds& built) {
  constexpr std::size_t widest_aligned = 24;
  constexpr std::size_t widest_aligned_name = 60;
  const Target& target = settings.target();
  const std::string device = target.device_name().empty() ? "" : " (" + target.device_name() + ")";
  std::cout << fmt::format("{} on {}{}, warp size {}\n\n", settings.program().name(), target.name(), device,
                           target.warp_size());
  std::size_t names = 0;
  std::size_t values = 0;
  for (const Parameter& parameter : parameters) {
    if (parameter.name.size() <= widest_aligned_name) names = std::max(names, parameter.name.size());
    if (const std::size_t width = explained_value(parameter).size(); width <= widest_aligned)
      values = std::max(values, width);
  }
  std::string kernel;
  for (const Parameter& parameter : parameters) {
    if (std::exchange(kernel, parameter.kernel) != parameter.kernel) {
      if (built.empty() || &parameter != &parameters.front()) std::cout << '\n';
      if (built.contains(kernel)) std::cout << heading_of(kernel, built.at(kernel));
    }
    std::cout << fmt::format("{:{}}  {:{}}  {}\n", parameter.name, names, explained_value(parameter), values,
                             parameter.origin.text());
    const bool ends_kernel = &parameter == &parameters.back() || (&parameter)[1].kernel != kernel;
    if (ends_kernel && built.contains(kernel) && built.at(kernel).contains("variants"))
      print_variants(settings, kernel, names);
  }
}

/// An application needs no GPU to be explained.
Target target_for(const Flags& flags, const params::Application* application) {
  if (application == nullptr || application->targets.empty() || !flags.targets.empty()) return flags.one_target();
  const Target& newest = application->targets.back();
  for (const DeviceInfo& gpu : find_devices(newest.backend()).devices)
    if (application->built(0, Target(gpu.target)))
      return Target(gpu.target).with_device_name(flags.device_name.empty() ? gpu.name : flags.device_name);
  return newest.with_device_name(flags.device_name);
}

int explain(const Flags& flags) {
  const Subject subject = open_subject(flags);
  const Settings settings = subject.settings(target_for(flags, subject.application));
  for (const Diagnostic& notice : settings.notices()) print(notice);
  settings.check();
  const bool is_native =
      subject.application == nullptr && (flags.targets.empty() || lower_case(flags.targets.front()) == "native");
  std::vector<Parameter> parameters =
      explained_parameters(settings, is_native ? Device::gpu().info().multiprocessors : 0);
  const BuiltBounds built =
      subject.application == nullptr ? BuiltBounds() : built_bounds(settings, flags.compile_options());
  for (Parameter& parameter : parameters)
    if (parameter.name.ends_with(".waves_per_simd") && parameter.origin.layer == "the build")
      parameter.value = built.at(parameter.kernel)["built"].value("waves_per_simd", 0);
  (flags.json ? print_explanation_json : print_explanation)(settings, parameters, built);
  return 0;
}

const Registration explain_command(20, "explain", "Show every value and where it came from",
                                   [](const Command& command) {
                                     const auto flags = std::make_shared<Flags>();
                                     flags->declare_without_compiler(command, true);
                                     command.action([flags] { return explain(*flags); });
                                   });

} // namespace
} // namespace kiln::cli
