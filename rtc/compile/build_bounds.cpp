// The stage of a build that gives PTX its late bounds.

#include "rtc/compile/build.hpp"

#include "rtc/compile/ingredients.hpp"
#include "rtc/compile/job_text.hpp"
#include "rtc/cuda/driver/assembler.hpp"

#include <algorithm>

namespace kiln::detail {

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

Step Build::assembly_step(const rtc::Product& product) {
  Step step{.key = rtc::bounded_recipe(product.recipe, product.units)};
  step.key.generated = step.key.generated.then(product.output.code);
  for (auto bundle = bundles_.begin(); bundle != bundles_.end() && !step.output; ++bundle)
    step.output = bundle->find(step.key);
  step.cached = step.output.has_value();
  if (step.cached) return step;

  step.tool = assembler_for(*product.units.front());
  const bool has_compiler = step.tool != nullptr;
  if (!has_compiler && !driver_) {
    driver_ = {.toolchain = {.backend = Backend::cuda, .traits = rtc::cuda::driver_for(plan_->settings().target())}};
    driver_->identity = scheduler_.cache().identify(driver_->toolchain, false);
  }
  if (!has_compiler) step.tool = &*driver_;
  step.make = [&product, has_compiler, packed = !bundles_.empty()](const Step::Run& run) {
    const rtc::Job job = rtc::assembly_job_for(product.units, product.output);
    if (has_compiler)
      // A bundle's PTX may be too new for this compiler, and not for the driver.
      if (rtc::Reply reply = run(job); !packed || reply.output.log.find("Unsupported .version") == std::string::npos)
        return reply;
    return rtc::Reply{.output = rtc::cuda::assemble_with_driver(job)};
  };
  return step;
}

void Build::apply_late_bounds() {
  std::deque<std::pair<rtc::Product*, Step>> late;
  std::vector<Step*> steps;
  for (rtc::Product& product : products_) {
    if (std::ranges::none_of(product.units, &rtc::Unit::stops_at_ptx)) continue;
    if (Step& step = late.emplace_back(&product, assembly_step(product)).second; !step.cached) steps.push_back(&step);
  }
  stages_.make(stages_.look_up(steps));

  for (auto& [product, step] : late) {
    if (!report(step, *product->units.front(), step.key.kernels)) {
      product->units.clear();
      continue;
    }
    product->ptx.emplace(std::exchange(product->recipe, std::move(step.key)),
                         std::exchange(product->output, std::move(*step.output)));
    product->cached = product->cached && step.cached;
  }
  std::erase_if(products_, [](const rtc::Product& product) { return product.units.empty(); });
}

} // namespace kiln::detail
