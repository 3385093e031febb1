// The stage of a build that gives PTX its late bounds.

#include "rtc/pipeline/build.hpp"

#include "rtc/backend/driver.hpp"
#include "rtc/job/job_text.hpp"
#include "rtc/plan/ingredients.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

/// Nothing if the compiler cannot run, lacks the target, or is older than the PTX. The driver may still do.
std::optional<rtc::Reply> verdict_on(const rtc::Job& job, const rtc::RunJob& run) try {
  rtc::Reply reply = run(job);
  const std::string& log = reply.output.log;
  const bool has_verdict = reply.kind != rtc::Reply::Kind::done || reply.output.ok ||
                           (has(log, "ptxas") && !has(log, "Unsupported .version"));
  return has_verdict ? std::optional(std::move(reply)) : std::nullopt;
} catch (const UnavailableError&) {
  return std::nullopt;
}

} // namespace

const Tool* Build::assembler_for(const rtc::Unit& unit) {
  const std::pair which(unit.first().compiler, false);
  if (const auto known = tools_.find(which); known != tools_.end()) return &known->second;
  try {
    Tool tool{.toolchain = rtc::find_toolchain(Backend::cuda, which.first)};
    tool.identity = scheduler_.cache().identify(tool.toolchain, false);
    return &tools_.emplace(which, std::move(tool)).first->second;
  } catch (const UnavailableError&) {
    return nullptr; // The PTX came from a bundle.
  }
}

Step Build::assembly_step(const rtc::BuiltBinary& binary) {
  Step step{.key = rtc::bounded_recipe(binary.recipe, binary.units)};
  step.key.generated = step.key.generated.then(binary.output.code);
  for (auto bundle = bundles_.begin(); bundle != bundles_.end() && !step.output; ++bundle)
    step.output = bundle->find(step.key);
  step.cached = step.output.has_value();
  if (step.cached) return step;

  step.tool = assembler_for(*binary.units.front());
  const bool has_compiler = step.tool != nullptr;
  if (!has_compiler && !driver_) {
    driver_ = {.toolchain = {.backend = Backend::cuda, .traits = rtc::cuda::driver_for(plan_->settings().target())}};
    driver_->identity = scheduler_.cache().identify(driver_->toolchain, false);
  }
  if (!has_compiler) step.tool = &*driver_;
  step.make = [&binary, has_compiler, packed = !bundles_.empty()](const rtc::RunJob& run) {
    const rtc::Job job = rtc::assembly_job_for(binary.units, binary.output);
    if (has_compiler && !packed) return run(job);
    if (std::optional<rtc::Reply> reply = has_compiler ? verdict_on(job, run) : std::nullopt) return std::move(*reply);
    return rtc::Reply{.output = rtc::cuda::assemble_with_driver(job)};
  };
  return step;
}

void Build::apply_late_bounds() {
  std::deque<std::pair<rtc::BuiltBinary*, Step>> late;
  std::vector<Step*> steps;
  for (rtc::BuiltBinary& binary : binaries_) {
    if (std::ranges::none_of(binary.units, &rtc::Unit::stops_at_ptx)) continue;
    if (Step& step = late.emplace_back(&binary, assembly_step(binary)).second; !step.cached) steps.push_back(&step);
  }
  stages_.make(stages_.look_up(steps));

  for (auto& [binary, step] : late) {
    if (!report(step, *binary->units.front(), step.key.kernels)) {
      binary->units.clear();
      continue;
    }
    binary->ptx.emplace(std::exchange(binary->recipe, std::move(step.key)),
                        std::exchange(binary->output, std::move(*step.output)));
    binary->cached = binary->cached && step.cached;
  }
  std::erase_if(binaries_, [](const rtc::BuiltBinary& binary) { return binary.units.empty(); });
}

} // namespace kiln::detail
