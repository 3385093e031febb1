#include "rtc/selftest/rules/image.hpp"

#include "rtc/image/image_data.hpp"
#include "rtc/image/launch_needs.hpp"
#include "rtc/selftest/fp64/attribute.hpp"
#include "rtc/selftest/rules/device_code.hpp"
#include "rtc/selftest/rules/resources.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/access.hpp"

#include <algorithm>

namespace kiln::selftest {
namespace {

Listing listing_of(const detail::BinaryData& binary, Backend backend) {
  if (binary.compiled.assembly.empty()) return {};
  return backend == Backend::cuda ? scan_ptx(binary.compiled.assembly, binary.name)
                                  : scan_amd(binary.compiled.assembly);
}

/// A function on a circle of calls that `symbol` leads to; empty if there is none.
std::string_view recursive_in(const Listing& listing, std::string_view symbol) {
  std::map<std::string_view, bool> open; // True for those on the way here, and false for those that lead to no circle.
  std::vector<std::pair<const Listing::Function*, std::size_t>> stack;
  for (;;) {
    const Listing::Function* function = listing.find(symbol);
    const auto [known, is_new] = open.try_emplace(symbol, function != nullptr);
    if (!is_new && known->second)
      return symbol == Listing::through_pointer ? std::string_view(stack.back().first->symbol) : symbol;
    if (is_new && function != nullptr) stack.emplace_back(function, 0);
    for (; !stack.empty() && stack.back().second == stack.back().first->calls.size(); stack.pop_back())
      open[stack.back().first->symbol] = false;
    if (stack.empty()) return "";
    symbol = stack.back().first->calls[stack.back().second++].callee;
  }
}

/// Gives the number of instructions.
int check_fp64(const BuiltKernel& kernel, const Listing& listing, const std::string& symbol,
               const Fp64Attribution& attribution, Findings& findings) {
  const params::Kernel& asked = kernel.asked;
  const std::optional<bool> allowed = asked.budget.fp64;
  const Level level = allowed.has_value() ? Level::error : Level::warning;
  if (listing.find(symbol) == nullptr && allowed != true)
    findings.add(rules::coverage, "assembly",
                 {.level = level,
                  .where = asked.declared,
                  .message = asked.built && !asked.built->obstacle.empty()
                                 ? "there is no code to search for double precision, nor a count of spills: " +
                                       asked.built->obstacle
                                 : "the compiler gave no assembly to search for double precision",
                  .targets = {kernel.target},
                  .kernels = {asked.name}});
  const Fp64Use use = attribution.of(symbol);
  if (allowed != true)
    report_fp64(use, kernel.target, asked.name, level, [&](int) { return asked.declared; }, findings);
  return use.instructions;
}

/// Several of an application's modules may have a kernel of one key.
void keep_the_worse(KernelResult& row, KernelResult other) {
  if (row.status != Status::built || other.resources.registers > row.resources.registers) std::swap(row, other);
  for (const auto figure : {&Resources::spill_bytes, &Resources::stack_bytes, &Resources::shared_bytes})
    row.resources.*figure = std::max(row.resources.*figure, other.resources.*figure);
  row.fp64_instructions = std::max(row.fp64_instructions, other.fp64_instructions);
}

} // namespace

void check_image(const Image& image, ProgramSources& sources, TargetResult& result, Findings& findings) {
  const Settings& settings = image.settings();
  const Backend backend = settings.target().backend();
  const params::Resolved& resolved = params::resolve(settings);
  UserFiles& files = sources.user_files();
  DeviceCode device_code(resolved, sources);

  for (const detail::BinaryData& binary : detail::Access::impl(image).binaries) {
    for (const Diagnostic& fault : rtc::contradicted_clusters(settings, binary))
      findings.add_diagnostic(rules::bounds, result.name, fault);
    for (const Diagnostic& fault : rtc::grid_syncs_without_key(settings, binary))
      findings.add_diagnostic(rules::grid_sync, result.name, fault);
    const Listing listing = backend == Backend::cpu ? Listing{} : listing_of(binary, backend);
    const Fp64Attribution attribution(listing, files);
    device_code.add(listing);
    for (std::size_t index = 0; index < binary.kernels.size(); ++index) {
      const rtc::KernelSymbol& output = binary.compiled.symbols.kernels[index];
      const BuiltKernel kernel{settings, result.name, resolved.kernels[binary.kernels[index]], output.resources};
      KernelResult row = measure(kernel);
      check_bounds(kernel, findings);
      if (binary.compiled.extension == ".ptx")
        report_no_figures(kernel, findings);
      else
        check_budget(kernel, findings);
      if (const Listing::Function* code = listing.find(output.symbol);
          backend == Backend::hip && code != nullptr && !code->calls.empty())
        report_uncounted_spills(kernel, findings);
      if (const std::string_view function = recursive_in(listing, output.symbol); !function.empty())
        report_recursion(kernel, rtc::demangle_symbol(function), findings);
      if (backend != Backend::cpu)
        row.fp64_instructions = check_fp64(kernel, listing, output.symbol, attribution, findings);
      keep_the_worse(result.kernels.at(binary.kernels[index]), std::move(row));
    }
  }
  for (const Diagnostic& warning : image.warnings())
    if (!device_code.excludes(warning)) findings.add_diagnostic(rules::compiler_warning, result.name, warning);
}

} // namespace kiln::selftest
