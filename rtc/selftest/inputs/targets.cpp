#include "rtc/selftest/inputs/targets.hpp"

#include "src/params/resolved.hpp"
#include "src/support/text.hpp"
#include "src/target/selector.hpp"

#include <algorithm>

namespace kiln::selftest {
namespace {

// Each differs from the others in its limits or its warp size.
constexpr std::array default_matrix{"sm_75", "sm_80", "sm_89", "sm_90", "gfx906", "gfx90a", "gfx942", "gfx1100"};

struct Product {
  std::string_view model;
  std::string_view architecture;
};

constexpr std::array<Product, 23> products{
    {{"t4", "sm_75"},      {"a100", "sm_80"},    {"a30", "sm_80"},    {"a10", "sm_86"},     {"a40", "sm_86"},
     {"l4", "sm_89"},      {"l40", "sm_89"},     {"l40s", "sm_89"},   {"h100", "sm_90"},    {"h200", "sm_90"},
     {"gh200", "sm_90"},   {"b200", "sm_100"},   {"gb200", "sm_100"}, {"mi50", "gfx906"},   {"mi60", "gfx906"},
     {"mi100", "gfx908"},  {"mi210", "gfx90a"},  {"mi250", "gfx90a"}, {"mi250x", "gfx90a"}, {"mi300", "gfx942"},
     {"mi300a", "gfx942"}, {"mi300x", "gfx942"}, {"mi325x", "gfx942"}}};

/// Of the product that a pattern names; empty if it names none that is known.
std::string_view architecture_in(std::string_view pattern) {
  std::string words = lower_case(pattern);
  std::ranges::replace_if(words, [](char c) { return !continues_identifier(c); }, ' ');
  for (const std::string_view word : split(words, ' '))
    if (const auto* product = std::ranges::find(products, word, &Product::model); product != products.end())
      return product->architecture;
  return {};
}

} // namespace

std::string label_of(const Target& target) {
  return target.device_name().empty() ? target.name() : target.name() + " (" + target.device_name() + ")";
}

std::vector<Target> chosen_targets(const Program& program, const Options& options) {
  std::vector<Target> listed = options.targets.empty() ? program.selftest_targets() : options.targets;
  if (listed.empty())
    for (const char* name : default_matrix) listed.emplace_back(name);
  std::vector<Target> targets;
  for (const Target& target : listed)
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  return targets;
}

std::vector<Target> device_targets(const Settings& layers, const std::vector<Target>& tested, Findings& findings) {
  std::vector<Target> added;
  for (const std::string& pattern : params::device_selectors(layers)) {
    const Selector selector("device:" + pattern);
    const auto matches = [&](const Target& target) { return selector.matches(target); };
    if (std::ranges::any_of(tested, matches) || std::ranges::any_of(added, matches)) continue;

    const auto base = std::ranges::find(tested, architecture_in(pattern), &Target::architecture);
    if (base != tested.end()) {
      const Target named = base->with_device_name(replace_all(pattern, "*", ""));
      if (matches(named)) added.push_back(named);
    }
    if (std::ranges::none_of(added, matches))
      findings.add(rules::coverage, selector.text(),
                   {.level = Level::notice,
                    .where = {params::sources_of(layers.program()).defaults},
                    .message = "the section \"" + selector.text() +
                               "\" was not tested; name a target for it with "
                               "--target and --device-name"});
  }
  return added;
}

} // namespace kiln::selftest
