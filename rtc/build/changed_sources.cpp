#include "rtc/build/changed_sources.hpp"

#include "rtc/diagnostics/explain.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::detail {
namespace {

struct SourceStep : Step {
  rtc::ChangedSource source{};
  rtc::Tool compiler{};
};

[[noreturn]] void refuse_without_compiler(const SourceStep& step, const Settings& settings, const Scheduler& scheduler,
                                          const Error& cause) {
  Diagnostic error{.message = fmt::format("{} has to be compiled again for {}, but {}", step.source.file,
                                          abridge(step.source.keys), cause.diagnostic().message),
                   .notes = params::value_notes(settings, step.source.keys)};
  error.notes.push_back(
      {.message = fmt::format(
           "{}; where the compiler is, `kiln build APPLICATION --config FILE --bundle FILE` packs one",
           scheduler.bundles().empty() ? "there is no bundle either, in KILN_BUNDLE or a command's --from-bundle"
                                       : "no bundle has this source with these values either")});
  throw UnavailableError(error);
}

/// False if a bundle has it.
bool prepare_source(SourceStep& step, const Settings& settings, Scheduler& scheduler) {
  step.key = step.source.key;
  for (const rtc::Bundle& bundle : scheduler.bundles())
    if (std::optional<rtc::Binary> binary = step.product ? std::nullopt : bundle.find(step.key))
      step.product = std::move(*binary);
  if (step.product) return false;
  try {
    step.compiler.toolchain = step.source.find_compiler();
  } catch (const UnavailableError& cause) {
    refuse_without_compiler(step, settings, scheduler, cause);
  }
  step.compiler.identity = scheduler.cache().identify(step.compiler.toolchain, false);
  step.tool = &step.compiler;
  step.make = [&step, limit = scheduler.options().time_limit](rtc::Runner& /*runner*/) -> rtc::Product {
    const auto start = std::chrono::steady_clock::now();
    rtc::Binary binary = step.source.compile(step.compiler.toolchain, limit);
    step.runs.push_back({"front end", fmt::format("{} reads {}", step.source.file, abridge(step.source.keys)),
                         std::chrono::steady_clock::now() - start});
    return binary;
  };
  return true;
}

void add_code(const SourceStep& step, const Settings& settings, Recompiled& all) {
  const rtc::Application& application = *rtc::Application::of(settings.program());
  for (const auto& [index, unit] : step.source.units) {
    const auto [known, is_new] = all.modules.try_emplace(index);
    auto& [built, keys, runs] = known->second;
    if (is_new) built = *application.module(index, settings.target());
    application.replace(built, unit, std::get<rtc::Binary>(*step.product).code);
    for (const std::string& key : step.source.keys)
      if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    std::ranges::copy(step.runs, std::back_inserter(runs));
  }
}

} // namespace

Recompiled compile_changed_sources(const Settings& settings, Scheduler& scheduler, Stages& stages) {
  std::deque<SourceStep> steps;
  std::vector<Step*> unbundled;
  for (rtc::ChangedSource& source : rtc::Application::of(settings.program())->changed_sources(settings)) {
    steps.emplace_back().source = std::move(source);
    if (prepare_source(steps.back(), settings, scheduler)) unbundled.push_back(&steps.back());
  }
  stages.make(stages.look_up(unbundled));

  std::vector<Diagnostic> errors;
  for (const SourceStep& step : steps) rtc::merge_diagnostics(errors, step.refusals);
  if (!errors.empty()) throw InputError(std::move(errors));
  Recompiled all;
  for (SourceStep& step : steps) {
    add_code(step, settings, all);
    all.sources.emplace_back(step.key, std::get<rtc::Binary>(std::move(*step.product)));
  }
  return all;
}

} // namespace kiln::detail
