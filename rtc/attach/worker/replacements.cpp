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

/// What a kernel that was compiled again can no longer run. `now` has the largest block of each symbol.
void add_refusals(Override& own, const Version& version, const params::Kernel& kernel, int took,
                  const std::map<std::string, int>& now) {
  const Settings& settings = *version.settings;
  const std::vector<std::string>& keys = version.binary->constants;
  const auto copy = now.find(SiteBounds{own.symbol}.copy());
  own.takes = std::max({own.takes, now.at(own.symbol), copy == now.end() ? 0 : copy->second});
  own.took = std::max(own.took, took);
  const std::string call = settings.program().name() + "::value";
  if (own.takes < own.took)
    own.too_large = Diagnostic{.message = fmt::format("with these values {} takes at most {} threads a block, and a "
                                                      "launch has more; have it take its block from {}, or change them",
                                                      kernel.name, own.takes, call),
                               .notes = params::value_notes(settings, keys)}
                        .text() +
                    '\n';
  const std::string threads = kernel.key + ".threads";
  const auto is_of_the_block = [&](const std::string& key) { return key == threads || key.starts_with(threads + '.'); };
  if (std::ranges::none_of(keys, is_of_the_block) || !version.binary->has_other_ir) return;
  own.old_threads = Settings(settings.program(), settings.target()).value<int>(threads);
  own.block.insert(own.block.end(), kernel.threads.begin(), kernel.threads.end());
  const Parameter parameter = settings.parameter(threads);
  own.stale =
      Diagnostic{.where = parameter.origin.where,
                 .message = fmt::format(R"({0} = {1} is baked in, but a launch has another block; have it take )"
                                        R"(its block from {2}("{0}"), or make that "fixed")",
                                        threads, parameter.value->text(), call)}
          .text() +
      '\n';
}

std::map<std::string, int> largest_blocks(const BuiltModule& module, Backend backend) {
  std::map<std::string, int> blocks;
  // Only a GPU's driver knows the registers of PTX.
  for (const KernelSymbol& kernel : module.code.symbols.kernels)
    blocks[kernel.symbol] = module.kernels.at(kernel.symbol).threads != 0 ? module.kernels.at(kernel.symbol).threads
                                                                          : largest_block(backend, kernel.resources);
  return blocks;
}

void add_variants(Override& own, const params::Kernel& kernel, int capability) {
  for (std::size_t at = 0; at < kernel.variants.size(); ++at) {
    own.matches.push_back({kernel.variants[at], at, capability});
    if (at == own.variants.size()) own.variants.push_back(SiteBounds{own.symbol}.variant(at));
  }
}

/// `is_mixed`: the node has several kinds of GPU.
std::vector<Override> overrides_in(const std::vector<Version>& versions, const application::Module& packed,
                                   bool is_mixed) {
  std::map<std::string, Override> by_symbol;
  for (const Version& version : versions) {
    const Settings& settings = *version.settings;
    const detail::BinaryData& binary = *version.binary;
    const Backend backend = packed.backend;
    const std::map<std::string, int> before = largest_blocks(*version.built, backend);
    const std::map<std::string, int> now =
        largest_blocks(application::format_of(backend).read(packed, settings.target()).value(), backend);
    for (std::size_t at = 0; at < binary.kernels.size(); ++at) {
      const std::string& symbol = binary.compiled.symbols.kernels[at].symbol;
      const params::Kernel& kernel = params::resolve(settings).kernels[binary.kernels[at]];
      const int block = now.at(symbol);
      Override& own = by_symbol.try_emplace(symbol, Override{.symbol = symbol, .fits = block}).first->second;
      if (const std::string copy = SiteBounds{symbol}.copy(); now.contains(copy)) own.copy = copy;
      own.fits = std::min(own.fits, block);
      own.may_fit = std::max(own.may_fit, block);
      own.is_narrower = own.is_narrower || (!own.copy.empty() && block < now.at(own.copy));
      if (!kernel.changed.empty()) own.warning = warning_for(settings, kernel);
      add_variants(own, kernel, is_mixed ? capability_of(settings.target()) : 0);
      if (!binary.constants.empty()) add_refusals(own, version, kernel, before.at(symbol), now);
    }
  }
  std::erase_if(by_symbol, [](const auto& entry) {
    return entry.second.copy.empty() && entry.second.too_large.empty() && entry.second.stale.empty();
  });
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
                                   "values; give them the same, or give each process a KILN_CONFIG without selectors",
                                   first->second->settings->target().device_name(),
                                   version.settings->target().device_name(), version.built->target,
                                   abridge(version.binary->key.kernels)));
  }
  return codes;
}

} // namespace

int capability_of(const Target& target) {
  const std::string& architecture = target.architecture();
  return leading_number(architecture.substr(3, architecture.size() - (target.backend() == Backend::hip ? 4 : 3)));
}

std::vector<Replacement> replacements_for(const application::Files& files, const std::vector<Settings>& settings,
                                          const std::vector<DeviceInfo>& gpus, detail::Scheduler& scheduler) {
  std::set<std::string> changed;
  std::map<std::string, std::size_t> variant_counts;
  std::set<std::size_t> recompiled;
  bool has_changed_source = false;
  for (const Settings& each : settings) {
    for (const params::Kernel& kernel : params::resolve(each).kernels) {
      if (!kernel.is_overridden()) continue;
      changed.insert(kernel.name);
      variant_counts[kernel.name] = std::max(variant_counts[kernel.name], kernel.variants.size());
    }
    for (const ChangedSource& source : files.changed_sources(each)) {
      has_changed_source = true;
      for (const ChangedSource::Unit& unit : source.units) recompiled.insert(unit.module);
    }
  }
  if (changed.empty() && !has_changed_source) return {};

  std::vector<Image> images;
  std::map<std::size_t, std::vector<Version>> modules;
  for (std::size_t at = 0; at < gpus.size(); ++at) {
    const Request request{.settings = settings[at],
                          .kernels = {changed.begin(), changed.end()},
                          .gpu = gpus[at],
                          .modules = recompiled,
                          .variant_counts = variant_counts};
    images.push_back(detail::Build(scheduler).run(request).whole());
    for (const detail::BinaryData& binary : detail::Access::impl(images.back()).binaries)
      modules[*binary.module].push_back({&settings[at], files.module(*binary.module, settings[at].target()), &binary});
  }
  std::vector<Replacement> replacements;
  for (const auto& [index, versions] : modules) {
    const auto& [module, file] = files.part(index);
    const std::string packed = application::format_of(module.backend).pack(codes_of(versions));
    replacements.push_back({file, module.address, module.bytes.size(), Digest::of(module.bytes), packed,
                            overrides_in(versions, {module.backend, 0, packed}, gpus.size() > 1),
                            recompiled.contains(index)});
  }
  return replacements;
}

} // namespace kiln::rtc::attach
