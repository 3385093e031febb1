// The stage of a build that gives PTX its late bounds.

#include "rtc/build/build.hpp"

#include "rtc/build/back_half.hpp"
#include "rtc/plan/key_fields.hpp"
#include "rtc/toolchain/driver.hpp"

namespace kiln::detail {

const rtc::Tool* Build::assembler_for(const rtc::Unit& unit) {
  const std::pair which(unit.first().compiler, false);
  if (const auto known = tools_.find(which); known != tools_.end()) return &known->second;
  try {
    rtc::Tool tool{.toolchain = rtc::find_toolchain(Backend::cuda, which.first)};
    tool.identity = scheduler_.cache().identify(tool.toolchain, false);
    return &tools_.emplace(which, std::move(tool)).first->second;
  } catch (const UnavailableError&) {
    return nullptr; // The PTX came from a bundle.
  }
}

void Build::prepare_assembly(Step& step, const rtc::BuiltBinary& built) {
  const rtc::Ir& ptx = built.ptx.value().second;
  step.key = rtc::bounded_key(built.key, built.units);
  step.key.generated = step.key.generated.then(ptx.modules.at(0));
  step.runs = built.runs;
  for (auto bundle = bundles_.begin(); bundle != bundles_.end() && !step.product; ++bundle)
    step.product = bundle->find(step.key);
  step.cached = step.product.has_value();
  if (step.cached) return;

  step.tool = assembler_for(*built.units.front());
  const bool has_compiler = step.tool != nullptr;
  if (!has_compiler && !driver_) {
    driver_ = {.toolchain = {.backend = Backend::cuda, .traits = rtc::cuda::driver_for(plan_->settings().target())}};
    driver_->identity = scheduler_.cache().identify(driver_->toolchain, false);
  }
  if (!has_compiler) step.tool = &*driver_;
  step.make = [this, &step, &built, &ptx, has_compiler](rtc::Runner& runner) -> rtc::Product {
    // A node that has bundles may have a compiler that cannot run, lacks the target, or is older than the PTX.
    try {
      if (has_compiler) return rtc::assemble(plan_->tree(), built.units, ptx, runner);
    } catch (const rtc::Failure& failure) {
      if (bundles_.empty() || failure.kind != rtc::Failure::Kind::rejected) throw;
    } catch (const UnavailableError&) {
      if (bundles_.empty()) throw;
    }
    step.is_by_its_tool = !has_compiler;
    rtc::Binary binary = runner.assemble_with_driver(rtc::assembly_of(plan_->tree(), built.units, ptx),
                                                     "by the driver, since no compiler here can");
    rtc::check_bounds_reached(built.units, binary);
    return binary;
  };
}

void Build::apply_late_bounds() {
  std::map<rtc::BuiltBinary*, Step> late;
  std::vector<Step*> steps;
  for (rtc::BuiltBinary& built : binaries_) {
    if (!built.ptx) continue;
    prepare_assembly(late[&built], built);
    if (!late[&built].cached && follows_late_blocks(late[&built], built)) steps.push_back(&late[&built]);
  }
  stages_.make(stages_.look_up(steps));

  for (auto& [built, step] : late) {
    if (!report(step, *built->units.front(), step.key.kernels)) {
      built->units.clear();
      continue;
    }
    built->key = std::move(step.key);
    built->binary = std::get<rtc::Binary>(std::move(*step.product));
    built->entry = step.entry;
    built->cached = built->cached && step.cached;
    built->runs = std::move(step.runs);
  }
  std::erase_if(binaries_, [](const rtc::BuiltBinary& built) { return built.units.empty(); });
}

} // namespace kiln::detail
