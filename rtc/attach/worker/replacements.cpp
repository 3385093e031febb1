#include "rtc/attach/worker/replacements.hpp"

#include "rtc/build/build.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

/// One module's binary for one kind of GPU.
struct Version {
  const Settings* settings;
  const BuiltModule* built;
  const detail::BinaryData* binary;
};

std::string warning_for(const Settings& settings, const params::Kernel& kernel) {
  Diagnostic warning{.level = Level::warning};
  std::vector<std::string> values;
  for (const std::string_view bound : kernel.changed) {
    const Parameter parameter = settings.parameter(fmt::format("{}.{}", kernel.key, bound));
    if (values.empty()) warning.where = parameter.origin.where;
    values.push_back(parameter.name + " = " + parameter.value->text());
  }
  warning.message = join(values, " and ");
  return warning.text();
}

std::vector<Override> overrides_in(const std::vector<Version>& versions) {
  std::map<std::string, Override> by_symbol;
  for (const auto& [settings, built, binary] : versions) {
    const Backend backend = settings->target().backend();
    std::map<std::string_view, int> before;
    for (const KernelSymbol& kernel : built->code.symbols.kernels)
      before[kernel.symbol] = largest_block(backend, kernel.resources);
    for (std::size_t at = 0; at < binary->kernels.size(); ++at) {
      const KernelSymbol& made = binary->compiled.symbols.kernels[at];
      const params::Kernel& kernel = params::resolve(*settings).kernels[binary->kernels[at]];
      const int block = largest_block(backend, made.resources);
      Override& own = by_symbol.try_emplace(made.symbol, Override{made.symbol, SiteBounds{made.symbol}.copy(), block})
                          .first->second;
      own.fits = std::min(own.fits, block);
      own.may_fit = std::max(own.may_fit, block);
      own.is_narrower = own.is_narrower || block < before[made.symbol];
      if (!kernel.changed.empty()) own.warning = warning_for(*settings, kernel);
    }
  }
  std::vector<Override> all;
  all.reserve(by_symbol.size());
  for (auto& [symbol, own] : by_symbol) all.push_back(std::move(own));
  return all;
}

/// A runtime chooses code by the architecture alone.
std::vector<application::NewCode> codes_of(const std::vector<Version>& versions) {
  std::vector<application::NewCode> codes;
  std::map<std::string_view, const Version*> by_target;
  for (const Version& version : versions) {
    const auto first = by_target.try_emplace(version.built->target, &version).first;
    if (const std::string_view code = version.binary->compiled.code;
        std::ranges::count(codes, code, &application::NewCode::code) == 0)
      codes.push_back({version.built, code});
    if (first->second->binary->digest != version.binary->digest)
      throw InputError(fmt::format("this node's {} and {} both run the {} code of {}, so they cannot have different "
                                   "bounds; give them the same, or give each process a KILN_CONFIG without selectors",
                                   first->second->settings->target().device_name(),
                                   version.settings->target().device_name(), version.built->target,
                                   abridge(version.binary->key.kernels)));
  }
  return codes;
}

} // namespace

std::vector<Replacement> replacements_for(const application::Files& files, const std::vector<Settings>& settings,
                                          const std::vector<DeviceInfo>& gpus, detail::Scheduler& scheduler) {
  std::set<std::string> changed;
  for (const Settings& each : settings)
    for (const params::Kernel& kernel : params::resolve(each).kernels)
      if (!kernel.changed.empty()) changed.insert(kernel.name);
  if (changed.empty()) return {};

  std::vector<Image> images;
  std::map<std::size_t, std::vector<Version>> modules;
  for (std::size_t at = 0; at < gpus.size(); ++at) {
    const Request request{.settings = settings[at], .kernels = {changed.begin(), changed.end()}, .gpu = gpus[at]};
    images.push_back(detail::Build(scheduler).run(request).whole());
    for (const detail::BinaryData& binary : detail::Access::impl(images.back()).binaries)
      modules[*binary.module].push_back({&settings[at], files.module(*binary.module, settings[at].target()), &binary});
  }
  std::vector<Replacement> replacements;
  for (const auto& [index, versions] : modules) {
    const auto& [module, file] = files.part(index);
    replacements.push_back({file, module.address, module.bytes.size(), Digest::of(module.bytes),
                            application::format_of(module.backend).pack(codes_of(versions)), overrides_in(versions)});
  }
  return replacements;
}

} // namespace kiln::rtc::attach
