#include "rtc/attach_tuning/tuner/result_file.hpp"

#include "rtc/image/staleness.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

std::size_t conditions_of(const params::Variant& variant) {
  return variant.arguments.size() + (variant.grid[0] != 0 ? 1 : 0);
}

bool serves_the_same(const params::Variant& a, const params::Variant& b) {
  return a.threads == b.threads && a.grid == b.grid && a.arguments == b.arguments;
}

bool is_searched(const std::vector<Replay>& replays, const std::string& key) {
  return std::ranges::any_of(replays, [&](const Replay& each) { return each.is_searched && each.name == key; });
}

} // namespace

VariantsByKey variants_in(const Settings& settings) {
  VariantsByKey all;
  for (const params::Kernel& kernel : params::resolve(settings).kernels)
    if (!kernel.variants.empty()) all[kernel.key] = kernel.variants;
  return all;
}

VariantsByKey merged_variants(const VariantsByKey& earlier, const std::vector<Replay>& replays) {
  VariantsByKey kept = earlier;
  VariantsByKey all;
  for (const Replay& replay : replays) {
    if (!replay.winner) continue;
    std::erase_if(kept[replay.name], [&](const params::Variant& old) {
      return conditions_of(old) > conditions_of(*replay.winner) && serves(old, replay.group.typical);
    });
    all[replay.name].push_back(*replay.winner);
  }
  for (const auto& [key, variants] : kept) std::ranges::copy(variants, std::back_inserter(all[key]));
  for (auto& [key, variants] : all) {
    std::multimap<std::size_t, params::Variant, std::greater<>> distinct;
    for (const params::Variant& variant : std::exchange(variants, {}))
      if (distinct.size() < params::most_variants &&
          std::ranges::none_of(distinct, [&](const auto& other) { return serves_the_same(variant, other.second); }))
        distinct.emplace(conditions_of(variant), variant);
    for (auto& [conditions, variant] : distinct) variants.push_back(std::move(variant));
  }
  return all;
}

ResultFile::ResultFile(std::filesystem::path path, const TunedApplication& application)
    : path_(std::move(path)), application_(application), earlier_(variants_in(application.settings)) {
  tuning::check_mergeable(path_, application.settings,
                          {.selector = tuning::selector_for(application.settings.target())});
  create_file(path_, "{}\n");
  for (const params::TunedRecord& record : params::tuned_records(application.settings))
    earlier_source_.insert(0, record.source + ' ');
}

std::string ResultFile::code_of(const std::string& key) const {
  const Settings& settings = application_.settings;
  return application_.files->parameters(kernel_with_key(settings, key).in_application, settings.target()).code;
}

/// The code that each kernel's variants were measured with, now or earlier.
std::string ResultFile::source_for(const VariantsByKey& variants, const std::vector<Replay>& replays) const {
  std::vector<std::string> codes;
  for (const auto& [key, list] : variants)
    if (const std::string code = is_searched(replays, key) ? code_of(key) : tuned_code(earlier_source_, key);
        !list.empty() && !code.empty())
      codes.push_back(fmt::format("{}:{}", key, code));
  return join(codes, " ");
}

std::vector<Diagnostic> ResultFile::save(const std::map<std::string, Value>& constants,
                                         const std::vector<Replay>& replays, double gain, std::size_t evaluations) {
  // Those that were measured and checked with other code need not even fit this.
  VariantsByKey current = earlier_;
  for (auto& [key, list] : current) {
    const std::string then = tuned_code(earlier_source_, key);
    const bool has_changed = is_searched(replays, key) && !then.empty() && then != code_of(key);
    if (!list.empty() && (has_changed || !constants.empty())) outdated_.insert(key);
    if (outdated_.contains(key)) list.clear();
  }
  VariantsByKey variants = merged_variants(current, replays);
  tuning::Tuned tuned{.selector = tuning::selector_for(application_.settings.target()),
                      .values = constants,
                      .device = application_.gpu.name,
                      .source = source_for(variants, replays),
                      .gain = gain,
                      .evaluations = evaluations};
  for (const auto& [key, list] : variants)
    if (list != earlier_[key] || (!list.empty() && is_searched(replays, key))) written_.insert(key);
  for (const std::string& key : written_) tuned.variants[key + ".variants"] = variants[key];
  if (tuned.values.empty() && tuned.variants.empty()) return {};
  return tuning::merge_into_file(path_, application_.settings, tuned);
}

} // namespace kiln::rtc::attach
