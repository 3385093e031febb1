#include "rtc/plan/doubling.hpp"

#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Where the name first stands, which is likely its declaration.
Location place_of(const source::Tree& tree, const Unit& unit, std::string_view name) {
  const std::size_t local = name.rfind(")::");
  name = source::unqualified(local == std::string_view::npos ? name : name.substr(local + 3));
  for (const source::File* file : *unit.closure)
    if (const std::size_t at = name.empty() ? std::string::npos : file->scan.find(name); at != std::string::npos)
      return tree.locate(*file, at);
  return {tree.shown(unit.source().path)};
}

Diagnostic fault_for(const source::Tree& tree, const Unit& unit, const Use& use, const BuiltBinary& one,
                     const BuiltBinary& other) {
  const std::string first = abridge(one.recipe.kernels);
  const std::string second = abridge(other.recipe.kernels);
  const std::string what = use.is_function
                               ? fmt::format("{} may pass on the address of {}, and {} may use a function's address",
                                             first, use.name, second)
                               : fmt::format("{} {} the variable {}, and {} uses it", first,
                                             use.is_written ? "writes" : "may write", use.name, second);
  Diagnostic fault{.where = place_of(tree, unit, use.name),
                   .message =
                       fmt::format("{}; but these kernels of {} differ in math, options, macros, compiler or what "
                                   "they link, so each would have a copy of its own",
                                   what, tree.shown(unit.source().path)),
                   .kernels = one.recipe.kernels,
                   .notes = {{unit.first().declared, "give these kernels the same settings, or a source each"}}};
  std::ranges::copy(other.recipe.kernels, std::back_inserter(fault.kernels));
  if (unit.stops_at_ptx())
    fault.notes.push_back({.message = "with late bounds, kernels of one entry are separate binaries even so"});
  if (!use.is_function && !use.is_written)
    fault.notes.push_back({.message =
                               "its address is stored, or given to code that kiln cannot follow; if kernels only "
                               "read it, declare it const or __constant__"});
  return fault;
}

} // namespace

bool shares(const Output& output, const Use& use) {
  if (!output.has_uses) return std::ranges::count(output.variables, use.name, &OutputVariable::name) != 0;
  return std::ranges::any_of(output.uses, [&](const Use& own) {
    return own.is_function == use.is_function && (use.is_function || own.name == use.name);
  });
}

bool stands_alone(const Output& output) {
  return std::ranges::none_of(output.uses, [](const Use& use) { return use.is_written || use.escapes; });
}

std::vector<Diagnostic> refuse_doubling(const source::Tree& tree, std::vector<BuiltBinary>& binaries) {
  std::multimap<std::string_view, BuiltBinary*> by_source;
  for (BuiltBinary& binary : binaries)
    for (const Unit* unit : binary.units) by_source.emplace(unit->source_path, &binary);

  std::vector<Diagnostic> faults;
  std::set<std::string> reported;
  for (BuiltBinary& binary : binaries) {
    for (const Use& use : binary.output.uses) {
      for (const Unit* unit : use.changes() ? binary.units : std::vector<const Unit*>()) {
        for (auto [same_source, end] = by_source.equal_range(unit->source_path); same_source != end; ++same_source) {
          Output& other = same_source->second->output;
          if (same_source->second == &binary) continue;
          if (!shares(other, use)) {
            if (use.is_written) std::erase_if(other.variables, [&](const auto& own) { return own.name == use.name; });
            continue;
          }
          binary.output.ok = other.ok = false;
          if (reported.insert(unit->source_path + ' ' + (use.is_function ? "" : use.name)).second)
            faults.push_back(fault_for(tree, *unit, use, binary, *same_source->second));
        }
      }
    }
  }
  std::erase_if(binaries, [](const BuiltBinary& binary) { return !binary.output.ok; });
  return faults;
}

bool may_have_static_locals(const Unit& unit) {
  if (!params::sources_of(unit.view.settings.program()).system_include_dirs.empty()) return true;
  for (const auto& [macro, value] : unit.closure->options.macros)
    if (value.find("static") != std::string::npos) return true;
  for (const source::File* file : *unit.closure) {
    const source::Scan& scan = file->scan;
    for (std::size_t at = scan.find("static"); at != std::string::npos; at = scan.find("static", at + 1)) {
      const source::Tokens next = source::tokenize(scan.code().substr(at, scan.code().find('\n', at) - at));
      const auto word = std::ranges::find_if_not(
          next, [](auto each) { return source::is_any(each, {"static", "__device__", "__host__"}); });
      if (word == next.end() ||
          !source::is_any(*word, {"constexpr", "inline", "__forceinline__", "__global__", "__shared__"}))
        return true;
    }
  }
  return false;
}

} // namespace kiln::rtc
