#include "rtc/plan/links.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kiln::rtc {

Link::Link(std::vector<const Unit*> holding) : units(std::move(holding)), objects(units) {
  std::map<const source::File*, const Unit*> by_source;
  const params::Kernel& first = units.front()->first();
  for (const Unit* unit : units)
    is_possible &= by_source.emplace(&unit->source(), unit).second && unit->first().math == first.math &&
                   unit->first().compiler == first.compiler;
  for (const Unit* unit : units) {
    for (const Unit* linked : unit->links) {
      const auto [known, is_new] = by_source.emplace(&linked->source(), linked);
      if (is_new) objects.push_back(linked);
      is_possible &= known->second == linked || !known->second->kernels.empty();
    }
  }
}

std::vector<Link> plan_links(const std::vector<const Unit*>& units, const State& state) {
  std::vector<std::size_t> group(units.size());
  std::iota(group.begin(), group.end(), std::size_t{0});
  std::map<const source::File*, std::size_t> first_user;
  for (std::size_t at = 0; at < units.size(); ++at) {
    for (const Unit* object : Link({units[at]}).objects) {
      if (!state.contains(&object->source())) continue;
      const std::size_t other = first_user.emplace(&object->source(), at).first->second;
      const std::size_t kept = std::min(group[other], group[at]);
      const std::size_t dropped = std::max(group[other], group[at]);
      std::ranges::replace(group, dropped, kept);
    }
  }
  std::map<std::size_t, std::vector<const Unit*>> members;
  for (std::size_t at = 0; at < units.size(); ++at) members[group[at]].push_back(units[at]);
  std::vector<Link> links;
  links.reserve(members.size());
  for (auto& [number, together] : members) links.emplace_back(std::move(together));
  return links;
}

std::vector<std::string> stateful_sources(const Link& link, const State& state) {
  std::vector<std::string> paths;
  for (const Unit* object : link.objects)
    if (state.contains(&object->source())) paths.push_back(object->source().path);
  return paths;
}

Diagnostic why_impossible(const source::Tree& tree, const Link& link, const State& state) {
  const auto has_state = [&](const Unit* object) { return state.contains(&object->source()); };
  const source::File& shared = (*std::ranges::find_if(link.objects, has_state))->source();
  Diagnostic fault{.where = {tree.shown(shared.path)}, .kernels = link_key(link.units).kernels};
  fault.message =
      fmt::format("{} share {} of this source, so they have to be one binary, but they differ in math, options, "
                  "macros or compiler",
                  abridge(fault.kernels), state.at(&shared));
  fault.notes.push_back(
      {link.units.front()->first().declared,
       "give these kernels the same settings; if they only read a variable, declare it __constant__"});
  return fault;
}

CacheKey link_key(const std::vector<const Unit*>& objects) {
  const CacheKey& first = objects.front()->key;
  const auto is_common = [](const KeyField& each) { return each.name == "program" || each.name == "target"; };
  CacheKey key{.label = "link " + first.label};
  std::ranges::copy_if(first.fields, std::back_inserter(key.fields), is_common);
  for (const Unit* object : objects) {
    key.fields.push_back({"object " + object->source().path, ""});
    std::ranges::remove_copy_if(object->key.fields, std::back_inserter(key.fields), is_common);
    for (const std::size_t index : object->kernels) key.kernels.push_back(object->kernel(index).name);
  }
  key.digest = digest_of(key.fields);
  return key;
}

} // namespace kiln::rtc
