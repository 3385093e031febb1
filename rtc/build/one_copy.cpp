#include "rtc/build/one_copy.hpp"

#include "rtc/diagnostics/refusals.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Those that kernels can write, and that several links have.
std::vector<Diagnostic> refuse_inline_copies(const source::Tree& tree, const std::vector<BuiltBinary>& binaries) {
  std::map<std::string, std::vector<const BuiltBinary*>> holders;
  for (const BuiltBinary& built : binaries)
    for (const VariableSymbol& variable : built.binary.symbols.variables)
      if (built.units.front()->relocatable && variable.is_inline && !variable.constant)
        holders[variable.name].push_back(&built);
  std::vector<Diagnostic> faults;
  for (const auto& [name, copies] : holders)
    if (copies.size() > 1) faults.push_back(inline_variable_copied(tree, name, copies));
  return faults;
}

} // namespace

const Use* state_in(const Symbols& symbols) {
  const auto found = std::ranges::find(symbols.uses, true, &Use::needs_one_copy);
  return found == symbols.uses.end() ? nullptr : &*found;
}

bool conflicts(const Use& use, const Symbols& other) {
  return use.needs_one_copy && std::ranges::any_of(other.uses, [&](const Use& own) {
           return own.is_function == use.is_function && (use.is_function || own.name == use.name);
         });
}

std::vector<Diagnostic> refuse_copies(const source::Tree& tree, std::vector<BuiltBinary>& binaries) {
  std::multimap<std::string_view, BuiltBinary*> by_source;
  for (BuiltBinary& built : binaries)
    for (const Unit* unit : built.units) by_source.emplace(unit->source_path, &built);

  std::vector<Diagnostic> faults = refuse_inline_copies(tree, binaries);
  std::set<std::string> reported;
  std::set<const Unit*> refused;
  for (const auto& [source, built] : by_source) {
    for (const Use& use : built->binary.symbols.uses) {
      for (auto [same_source, end] = by_source.equal_range(source); use.needs_one_copy && same_source != end;
           ++same_source) {
        BuiltBinary& other = *same_source->second;
        if (&other == built) continue;
        if (!conflicts(use, other.binary.symbols)) {
          std::erase_if(other.binary.symbols.variables, [&](const auto& own) { return own.name == use.name; });
          continue;
        }
        refused.insert({built->units.front(), other.units.front()});
        const Unit& unit = **std::ranges::find(built->units, source, &Unit::source_path);
        if (reported.insert(unit.source_path + ' ' + (use.is_function ? "" : use.name)).second)
          faults.push_back(use_copied(tree, unit, use, built->key.kernels, other.key.kernels));
      }
    }
  }
  std::erase_if(binaries, [&](const BuiltBinary& built) { return refused.contains(built.units.front()); });
  return faults;
}

} // namespace kiln::rtc
