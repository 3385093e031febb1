#include "rtc/link/links.hpp"

#include "rtc/backend/elf.hpp"
#include "src/support/text.hpp"

#include <elf.h>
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
  Diagnostic fault{.where = {tree.shown(shared.path)}, .kernels = link_recipe(link.units).kernels};
  fault.message =
      fmt::format("{} share {} of this source, so they have to be one binary, but they differ in math, options, "
                  "macros or compiler",
                  abridge(fault.kernels), state.at(&shared));
  fault.notes.push_back(
      {link.units.front()->first().declared,
       "give these kernels the same settings; if they only read a variable, declare it __constant__"});
  return fault;
}

std::vector<Diagnostic> doubled_inline_variables(const source::Tree& tree, const std::vector<BuiltBinary>& binaries) {
  std::map<std::string, std::vector<std::pair<const BuiltBinary*, const OutputVariable*>>> by_symbol;
  for (const BuiltBinary& binary : binaries) {
    if (!binary.units.front()->relocatable || binary.output.variables.empty() || binary.output.extension == ".ptx")
      continue;
    for (const ElfFile file(binary.output.code); const ElfFile::Symbol& symbol : file.symbols) {
      const auto variable = std::ranges::find(binary.output.variables, symbol.name, &OutputVariable::symbol);
      if (variable != binary.output.variables.end() && !variable->constant &&
          (variable->weak || symbol.binding == STB_WEAK))
        by_symbol[variable->symbol].emplace_back(&binary, &*variable);
    }
  }
  std::vector<Diagnostic> faults;
  for (const auto& [symbol, copies] : by_symbol) {
    const Unit& first = *copies.front().first->units.front();
    // NVIDIA's compilers list constants too.
    const auto is_written = [](const auto& copy) {
      return copy.second->written || copy.first->output.extension != ".cubin";
    };
    if (copies.size() == 1 || std::ranges::none_of(copies, is_written)) continue;
    Diagnostic& fault =
        faults.emplace_back(Diagnostic{.where = {tree.shown(first.source().path)}, .key = inline_variable_key});
    for (const auto& [binary, variable] : copies)
      std::ranges::copy(binary->recipe.kernels, std::back_inserter(fault.kernels));
    fault.message =
        fmt::format("{} share the inline variable {}, but each of their binaries would have a copy of its own",
                    abridge(fault.kernels), copies.front().second->name);
    fault.notes.push_back(
        {first.first().declared, R"(name the sources of all these kernels in "link", which makes them one binary)"});
  }
  return faults;
}

Recipe link_recipe(const std::vector<const Unit*>& objects) {
  const Recipe& first = objects.front()->recipe;
  const auto is_common = [](const Ingredient& each) { return each.name == "program" || each.name == "target"; };
  Recipe recipe{.label = "link " + first.label};
  std::ranges::copy_if(first.ingredients, std::back_inserter(recipe.ingredients), is_common);
  for (const Unit* object : objects) {
    recipe.ingredients.push_back({"object " + object->source().path, ""});
    std::ranges::remove_copy_if(object->recipe.ingredients, std::back_inserter(recipe.ingredients), is_common);
    for (const std::size_t index : object->kernels) recipe.kernels.push_back(object->kernel(index).name);
  }
  recipe.digest = digest_of(recipe.ingredients);
  return recipe;
}

} // namespace kiln::rtc
