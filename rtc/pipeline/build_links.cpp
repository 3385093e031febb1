// The link stage of a build.

#include "rtc/pipeline/build.hpp"

#include "rtc/diagnostics/explain.hpp"
#include "rtc/job/job_text.hpp"
#include "rtc/plan/source_checks.hpp"

#include <algorithm>

namespace kiln::detail {

Step Build::link_step(const rtc::Link& link, const rtc::State& state) {
  std::vector<const Compile*> inputs;
  std::vector<const rtc::Unit*> objects;
  objects.reserve(link.objects.size());
  for (const rtc::Unit* planned : link.objects) objects.push_back(inputs.emplace_back(compile_of_.at(planned))->unit);

  const auto [found, is_new] = tools_.try_emplace({objects.front()->first().compiler, true});
  if (Tool& tool = found->second; is_new) {
    tool = {.toolchain = inputs.front()->tool->toolchain, .links = true};
    if (!tool.toolchain.companion.empty()) tool.toolchain.files.push_back(tool.toolchain.companion);
    tool.identity = scheduler_.cache().identify(tool.toolchain, false);
  }
  Step step{.key = rtc::link_recipe(objects), .tool = &found->second};
  step.kernels = step.key.kernels.size();
  // The objects' bytes stand for all that went into them.
  for (const Compile* input : inputs)
    step.key.generated = step.key.generated.then(input->key.generated).then(input->output->code);

  step.make = [inputs, objects, stateful = rtc::stateful_sources(link, state)](const rtc::RunJob& run) {
    rtc::Job job = rtc::link_job_for(objects);
    for (const Compile* input : inputs) job.objects.push_back(*input->output);
    rtc::Reply reply = run(std::move(job));
    reply.output.state = stateful;
    reply.output.has_uses = std::ranges::any_of(objects, &rtc::Unit::shares_source);
    for (const Compile* input : inputs) {
      std::ranges::copy(input->output->fetched, std::back_inserter(reply.output.fetched));
      std::ranges::copy(input->output->uses, std::back_inserter(reply.output.uses));
    }
    if (inputs.front()->tool->toolchain.backend == Backend::cuda) rtc::drop_constants(objects, reply.output.variables);
    return reply;
  };
  return step;
}

void Build::link() {
  const auto is_compiled = [&](const rtc::Unit* unit) {
    const std::optional<rtc::Output>& output = compile_of_.at(unit)->output;
    return output && output->ok;
  };
  std::vector<const rtc::Unit*> units;
  rtc::State state;
  for (const Compile& step : compiles_) {
    if (!step.unit->relocatable) continue;
    if (step.output && !step.output->state.empty()) state.emplace(&step.unit->source(), step.output->state.front());
    if (!step.unit->kernels.empty()) units.push_back(step.planned);
  }
  if (units.empty()) return;

  std::deque<std::pair<rtc::Link, Step>> links;
  std::vector<Step*> steps;
  for (const rtc::Link& link : rtc::plan_links(units, state)) {
    if (!link.is_possible) rtc::merge_diagnostics(errors_, {rtc::why_impossible(plan_->tree(), link, state)});
    const auto has_all = [&](const rtc::Unit* unit) {
      return is_compiled(unit) && std::ranges::all_of(unit->links, is_compiled);
    };
    if (link.is_possible && std::ranges::all_of(link.units, has_all))
      steps.push_back(&links.emplace_back(link, link_step(link, state)).second);
    else
      stages_.advance(rtc::link_recipe(link.units).kernels.size(), false);
  }
  steps = stages_.look_up(steps);
  for (const auto& [link, step] : links)
    if (step.cached) stages_.advance(step.kernels, true);
  stages_.make(steps);

  for (auto& [link, step] : links) {
    rtc::BuiltBinary binary{.cached = step.cached};
    for (const rtc::Unit* unit : link.units) binary.units.push_back(compile_of_.at(unit)->unit);
    for (const rtc::Unit* object : link.objects) binary.cached = binary.cached && compile_of_.at(object)->cached;
    if (!report(step, *binary.units.front(), step.key.kernels)) continue;
    binary.recipe = std::move(step.key);
    binary.output = std::move(*step.output);
    binaries_.push_back(std::move(binary));
  }
}

} // namespace kiln::detail
