#include "rtc/selftest/rules/resources.hpp"

#include "src/target/limits.hpp"

#include <fmt/format.h>

namespace kiln::selftest {
namespace {

Backend backend_of(const BuiltKernel& kernel) { return kernel.settings.target().backend(); }

/// Placed at the kernel's entry in the defaults file, with a note on who set each of its `parameters`.
Finding about(const BuiltKernel& kernel, const std::string& message, std::vector<std::string> parameters = {}) {
  for (std::string& name : parameters) name.insert(0, kernel.asked.key + ".");
  return {.where = kernel.asked.declared,
          .message = kernel.asked.name + " " + message,
          .targets = {kernel.target},
          .kernels = {kernel.asked.name},
          .notes = params::value_notes(kernel.settings, parameters)};
}

std::string what_limits(const KernelResult& result) {
  if (result.limited_by == "registers") return fmt::format("its {} registers a thread", result.resources.registers);
  if (result.limited_by == "shared memory")
    return fmt::format("its {} bytes of shared memory", result.resources.shared_bytes + result.dynamic_shared_bytes);
  return "the hardware's " + result.limited_by;
}

void check_warp_size(const BuiltKernel& kernel, Findings& findings) {
  const int built = kernel.resources.warp_size;
  if (const int resolved = kernel.settings.target().warp_size(); built != resolved)
    findings.add(rules::bounds, "warp " + kernel.asked.name,
                 about(kernel, fmt::format("was compiled for warps of {}, but warp_size is {}", built, resolved)));
}

/// A build refuses a bound that ptxas ignores, but AMD's back end gives up on the waves only if it cannot reach them.
void check_waves(const BuiltKernel& kernel, Findings& findings) {
  if (const int asked = kernel.asked.waves_per_simd; asked != 0 && kernel.resources.waves_per_simd != asked)
    findings.add(rules::min_blocks, kernel.asked.name,
                 about(kernel, fmt::format("has waves_per_simd = {}, but the compiler cannot reach that", asked),
                       {"waves_per_simd"}));
}

} // namespace

KernelResult measure(const BuiltKernel& kernel) {
  KernelResult result{.name = kernel.asked.name,
                      .status = Status::built,
                      .threads = kernel.asked.block_size(),
                      .min_blocks = kernel.asked.min_blocks,
                      .dynamic_shared_bytes = kernel.asked.shared_bytes,
                      .resources = kernel.resources};
  if (backend_of(kernel) == Backend::cpu) return result;
  // An application's kernel with no bound runs in whatever block its registers allow.
  if (!kernel.asked.has_settings)
    result.threads = std::min(result.threads, largest_block(backend_of(kernel), kernel.resources));
  const Occupancy reached =
      occupancy(kernel.settings.target(), result.threads, result.resources, result.dynamic_shared_bytes);
  result.resident_blocks = reached.blocks;
  result.occupancy = reached.fraction;
  result.limited_by = reached.limited_by;
  return result;
}

void check_bounds(const BuiltKernel& kernel, Findings& findings) {
  check_warp_size(kernel, findings);
  if (backend_of(kernel) == Backend::cpu) return;
  const KernelResult result = measure(kernel);
  if (result.resident_blocks == 0)
    findings.add(rules::launch, result.name,
                 about(kernel,
                       fmt::format("cannot be launched: {} leave no room for a block of {} threads",
                                   what_limits(result), result.threads),
                       {"threads"}));
  else if (result.resident_blocks < result.min_blocks)
    findings.add(rules::min_blocks, result.name,
                 about(kernel,
                       fmt::format("has min_blocks = {}, but {} leave room for {}", result.min_blocks,
                                   what_limits(result), result.resident_blocks),
                       {"min_blocks"}));
  else if (backend_of(kernel) == Backend::hip)
    check_waves(kernel, findings);
}

void report_no_figures(const BuiltKernel& kernel, Findings& findings) {
  const params::Budget& budget = kernel.asked.budget;
  const bool has_budget = budget.registers || budget.spill_bytes || budget.stack_bytes || budget.shared_bytes;
  findings.add(
      rules::coverage, "figures " + kernel.target,
      {.level = has_budget ? Level::error : Level::warning,
       .where = kernel.asked.declared,
       .message = fmt::format(
           "the compiler is older than {} and gives only PTX, so there are no registers, spills, stack or shared "
           "memory to hold against {}; use a newer one",
           kernel.target, has_budget ? "the budget" : "the hardware's limits"),
       .targets = {kernel.target},
       .kernels = {kernel.asked.name}});
}

void report_recursion(const BuiltKernel& kernel, const std::string& function, Findings& findings) {
  const std::optional<int> most = kernel.asked.budget.stack_bytes;
  Finding finding = about(kernel, fmt::format("calls {}, which may call itself, so its stack has no bound{}", function,
                                              most ? fmt::format(" to hold against the budget of {}", *most) : ""));
  if (!most) finding.level = Level::warning;
  finding.notes.push_back({.message = "a thread that outgrows the stack that the driver gave it fails the launch"});
  findings.add(most ? rules::budget : rules::recursion, kernel.asked.name + " recursion", std::move(finding));
}

void report_uncounted_spills(const BuiltKernel& kernel, Findings& findings) {
  const params::Budget& budget = kernel.asked.budget;
  const Resources& used = kernel.resources;
  if (!budget.spill_bytes || budget.stack_bytes || used.stack_bytes <= *budget.spill_bytes ||
      used.spill_bytes > *budget.spill_bytes)
    return;
  Finding finding = about(kernel, fmt::format("calls a function whose spills count only among its {} bytes of stack, "
                                              "so its budget for spills is not checked; give it one for stack_bytes",
                                              used.stack_bytes));
  finding.level = Level::warning;
  findings.add(rules::coverage, kernel.asked.name + " spills", std::move(finding));
}

void check_budget(const BuiltKernel& kernel, Findings& findings) {
  if (backend_of(kernel) == Backend::cpu) return;
  const auto check = [&](const char* name, int used, std::optional<int> most) {
    if (most && used > *most)
      findings.add(rules::budget, kernel.asked.name + " " + name,
                   about(kernel, fmt::format("has {} = {}, over its budget of {}", name, used, *most)));
  };
  const params::Budget& budget = kernel.asked.budget;
  check("registers", kernel.resources.registers, budget.registers);
  check("spill_bytes", kernel.resources.spill_bytes, budget.spill_bytes);
  check("stack_bytes", kernel.resources.stack_bytes, budget.stack_bytes);
  check("shared_bytes", kernel.resources.shared_bytes + kernel.asked.shared_bytes, budget.shared_bytes);
}

} // namespace kiln::selftest
