// The link stage of a build.

#include "rtc/build/build.hpp"

#include "rtc/build/back_half.hpp"
#include "rtc/build/one_copy.hpp"
#include "rtc/diagnostics/explain.hpp"
#include "rtc/plan/source_checks.hpp"
#include "rtc/source/writer.hpp"

#include <algorithm>

namespace kiln::detail {

std::string Build::object_as_text(rtc::Request request) {
  rtc::Unit unit = plan_.emplace(std::move(request), false).units().front();
  unit.as_text = true;
  unit.key.generated = unit.key.generated.then("as text");
  Compile& step = add_compile(unit, unit);
  find_compilers();
  stages_.make(stages_.look_up({&step}));
  return step.product ? std::move(std::get<rtc::Ir>(*step.product).modules.at(0)) : "";
}

void Build::prepare_link(Step& step, const rtc::Link& link, const rtc::State& state) {
  std::vector<const Compile*> inputs;
  std::vector<const rtc::Unit*> objects;
  objects.reserve(link.objects.size());
  for (const rtc::Unit* planned : link.objects) objects.push_back(inputs.emplace_back(compile_of_.at(planned))->unit);

  const auto [found, is_new] = tools_.try_emplace({objects.front()->first().compiler, true});
  if (rtc::Tool& tool = found->second; is_new) {
    tool = {.toolchain = rtc::as_linker(inputs.front()->tool->toolchain), .links = true};
    tool.identity = scheduler_.cache().identify(tool.toolchain, false);
  }
  step.key = rtc::link_key(objects);
  step.tool = &found->second;
  step.kernels = step.key.kernels.size();
  for (const Compile* input : inputs) {
    // The objects' bytes stand for all that went into them.
    step.key.generated =
        step.key.generated.then(input->key.generated).then(std::get<rtc::Ir>(*input->product).modules.at(0));
    std::ranges::copy(input->runs, std::back_inserter(step.runs));
  }

  step.make = [this, inputs, objects, stateful = rtc::stateful_sources(link, state)](rtc::Runner& runner) {
    rtc::LinkRequest request{.codegen = rtc::codegen_for(*objects.front()), .constants = rtc::constant_names(objects)};
    for (const Compile* input : inputs) {
      request.objects.push_back(std::get<rtc::Ir>(*input->product));
      request.options.push_back(rtc::codegen_for(*input->unit).options);
      std::ranges::copy(rtc::kernels_for(*input->unit), std::back_inserter(request.kernels));
    }
    rtc::Ir ir = runner.link(std::move(request));
    ir.symbols.stateful_sources = stateful;
    for (const Compile* input : inputs) {
      const auto& object = std::get<rtc::Ir>(*input->product);
      std::ranges::copy(object.provenance.discovered, std::back_inserter(ir.provenance.discovered));
      std::ranges::copy(object.symbols.uses, std::back_inserter(ir.symbols.uses));
    }
    if (std::ranges::any_of(objects, &rtc::Unit::stops_at_ptx)) return rtc::Product(std::move(ir));
    return rtc::Product(rtc::assemble(plan_->tree(), objects, std::move(ir), runner));
  };
}

void Build::link() {
  const auto is_compiled = [&](const rtc::Unit* unit) { return compile_of_.at(unit)->product.has_value(); };
  std::vector<const rtc::Unit*> units;
  rtc::State state;
  for (const Compile& step : compiles_) {
    if (!step.unit->relocatable) continue;
    if (!step.unit->kernels.empty())
      units.push_back(step.planned);
    else if (const rtc::Use* use = step.product ? rtc::state_in(std::get<rtc::Ir>(*step.product).symbols) : nullptr)
      state.emplace(&step.unit->source(), use->name);
  }
  if (units.empty()) return;

  std::vector<rtc::Link> links;
  std::deque<Step> made;
  std::vector<Step*> steps;
  for (const rtc::Link& link : rtc::plan_links(units, state)) {
    if (!link.is_possible) rtc::merge_diagnostics(errors_, {rtc::why_impossible(plan_->tree(), link, state)});
    const auto has_all = [&](const rtc::Unit* unit) {
      return is_compiled(unit) && std::ranges::all_of(unit->links, is_compiled);
    };
    if (link.is_possible && std::ranges::all_of(link.units, has_all))
      prepare_link(*steps.emplace_back(&made.emplace_back()), links.emplace_back(link), state);
    else
      stages_.advance(rtc::link_key(link.units).kernels.size(), false);
  }
  steps = stages_.look_up(steps);
  for (const Step& step : made)
    if (step.cached) stages_.advance(step.kernels, true);
  stages_.make(steps);

  for (std::size_t at = 0; at < links.size(); ++at) {
    Step& step = made[at];
    std::vector<const rtc::Unit*> holding;
    for (const rtc::Unit* unit : links[at].units) holding.push_back(compile_of_.at(unit)->unit);
    if (!report(step, *holding.front(), step.key.kernels)) continue;
    rtc::BuiltBinary& built = keep(step, std::move(holding), step.key);
    for (const rtc::Unit* object : links[at].objects) built.cached = built.cached && compile_of_.at(object)->cached;
  }
}

} // namespace kiln::detail
