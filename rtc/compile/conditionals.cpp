#include "rtc/compile/conditionals.hpp"

#include "rtc/compile/source_checks.hpp"
#include "src/params/launch_settings.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;

bool is_baked_setting(std::string_view name) {
  return name == "warp_size" || std::ranges::count(params::baked_settings, name, &params::LaunchSetting::name) != 0;
}

bool is_plain_macro(const Directive& directive) {
  return directive.keyword == "define" && !directive.rest.starts_with(std::string(directive.macro()) + "(");
}

/// Whether a test or a macro uses the word's value, and does not only ask if it is defined.
bool reads_value(const Directive& directive, std::string_view word) {
  if (directive.keyword.ends_with("def")) return false;
  const std::vector<std::string_view> tokens = source::tokenize(directive.rest);
  std::size_t at = directive.tests() ? 0 : 1;
  if (!directive.tests() && !is_plain_macro(directive))
    for (; at < tokens.size() && tokens[at] != ")"; ++at)
      if (tokens[at] == word) return false; // It is the macro's own parameter.
  for (; at < tokens.size(); ++at) {
    if (tokens[at] == "defined")
      at += at + 1 < tokens.size() && tokens[at + 1] == "(" ? 2 : 1;
    else if (tokens[at] == word)
      return true;
  }
  return false;
}

/// The place of a test that reads a macro, directly or through others.
std::optional<Location> test_of(const source::Tree& tree, const Unit& unit, std::string_view macro,
                                std::set<std::string_view>& seen) {
  if (!seen.insert(macro).second) return std::nullopt;
  for (const source::File* file : *unit.closure) {
    for (const Directive& directive : file->scan.directives()) {
      if (directive.rest.find(macro) == std::string::npos || !reads_value(directive, macro)) continue;
      if (directive.tests()) return tree.locate(*file, directive.begin);
      if (directive.keyword != "define") continue;
      if (auto place = test_of(tree, unit, directive.macro(), seen)) return place;
    }
  }
  return std::nullopt;
}

bool defines_macro(const Unit& unit, std::string_view name) {
  const auto defines = [&](const Directive& d) { return d.keyword == "define" && d.macro() == name; };
  return std::ranges::any_of(unit.closure->options.macros, [&](const auto& macro) { return macro.first == name; }) ||
         std::ranges::any_of(*unit.closure,
                             [&](const auto* file) { return std::ranges::any_of(file->scan.directives(), defines); });
}

/// Whether a source does more with a macro than to define it and ask whether it is defined.
bool uses_value(const source::Scan& scan, std::string_view name) {
  for (std::size_t at = scan.find(name); at != std::string::npos; at = scan.find(name, at + 1)) {
    const auto directive = std::ranges::lower_bound(scan.directives(), at, {}, &Directive::end);
    if (directive == scan.directives().end() || directive->begin > at) return true;
    if ((directive->tests() || directive->keyword == "define") && reads_value(*directive, name)) return true;
  }
  return false;
}

/// `#ifdef` holds for a bool that is false, since that is defined as 0.
void check_switch(const source::Tree& tree, const Unit& unit, const source::File& file, const Directive& test,
                  const params::Constant& constant) {
  if (constant.type != "bool" || std::ranges::count(unit.macros, emit::Macro{constant.name, "0"}) == 0) return;
  // `#ifndef` before a default or an `#error` only makes sure that there is a value.
  if (const Directive* next = &test + 1; next != file.scan.directives().data() + file.scan.directives().size())
    if (test.keyword != "ifdef" && (next->keyword == "error" || next->macro() == constant.name) && !next->tests())
      return;
  if (std::ranges::any_of(*unit.closure, [&](const auto* other) { return uses_value(other->scan, constant.name); }))
    return;
  throw InputError(Diagnostic{
      .where = tree.locate(file, test.begin),
      .message = fmt::format(
          "{0} is false, but this line asks only whether it is defined, and it is, as 0; write #if {0}", constant.name),
      .key = constant.key,
      .kernels = {unit.first().name},
      .notes = params::value_notes(unit.view.settings, {constant.key})});
}

/// The constant that a name means to the unit's kernels, if any.
const params::Constant* own_constant(const Unit& unit, std::string_view name) {
  const auto among = [&](const std::vector<params::Constant>& constants) {
    const auto found = std::ranges::find(constants, name, &params::Constant::name);
    return found == constants.end() ? nullptr : &*found;
  };
  for (const std::size_t index : unit.kernels)
    if (const params::Constant* constant = among(unit.kernel(index).constants)) return constant;
  return among(unit.view.resolved.constants);
}

/// Whether it gives the name a value of its own, unlike `#define N P::N`.
bool hides(const Directive& directive, std::string_view name) {
  return is_plain_macro(directive) && directive.macro() == name && !reads_value(directive, name);
}

Diagnostic hidden_by_macro(const Location& where, const std::string& macro, const params::Constant& constant) {
  return {.level = Level::warning,
          .where = where,
          .message = macro + " hides the constant " + constant.key + ", so setting that has no effect here",
          .key = constant.key,
          .notes = {{constant.declared, "to have the constant as a macro, remove that one and add \"defines\": true"}}};
}

/// What is wrong with testing this name in this unit, if anything.
std::optional<Diagnostic> fault_in(const Unit& unit, std::string_view name, bool for_its_value) {
  const auto constants = unit.constants();
  const auto constant = std::ranges::find(constants, name, &params::Constant::name);
  const bool is_constant = constant != constants.end();
  if (!is_constant && !is_baked_setting(name)) return std::nullopt;
  if (unit.first().defines) {
    if (!for_its_value || (is_constant && (*constant)->value)) return std::nullopt;
    if (is_constant) return not_set(**constant, {});
    if (defines_macro(unit, name)) return std::nullopt;
  }
  const bool is_warp = name == "warp_size";
  const std::string setting = is_warp ? "warp_size" : fmt::format("{}.{}", unit.first().name, name);
  return Diagnostic{.message = fmt::format("#if cannot see '{}': it is a constexpr parameter, not a macro", name),
                    .key = is_constant ? (*constant)->key : setting,
                    .kernels = {unit.first().name},
                    .notes = {{.message = is_warp ? "use `if constexpr`, or the macro KILN_WARP_SIZE"
                                                  : "use `if constexpr`, or a constant under \"defines\": true"}}};
}

} // namespace

Conditionals::Conditionals(const params::Resolved& resolved) : names_{"warp_size"} {
  for (const params::LaunchSetting& setting : params::baked_settings) names_.insert(setting.name);
  for (const params::Constant& constant : resolved.constants) names_.insert(constant.name);
  for (const params::Kernel& kernel : resolved.kernels)
    for (const params::Constant& constant : kernel.constants) names_.insert(constant.name);
}

const std::vector<Conditionals::Mention>& Conditionals::mentions_in(const source::File& file) {
  const auto [known, is_new] = mentions_.try_emplace(&file);
  if (!is_new) return known->second;
  for (const Directive& directive : file.scan.directives()) {
    if (!directive.tests() && directive.keyword != "define") continue;
    std::string code = directive.rest;
    for (const source::HeaderName& header : directive.headers) code = replace_all(code, header.spelled(), "");
    for (const std::string_view word : source::tokenize(code))
      if (const auto name = names_.find(word); name != names_.end()) known->second.push_back({&directive, *name});
  }
  return known->second;
}

std::vector<Diagnostic> Conditionals::check(const source::Tree& tree, const Unit& unit) {
  std::vector<Diagnostic> warnings;
  for (const auto& [macro, value] : unit.closure->options.macros)
    if (const params::Constant* constant = unit.first().defines ? nullptr : own_constant(unit, macro))
      warnings.push_back(hidden_by_macro(unit.first().declared, "the option -D" + macro, *constant));
  for (const source::File* file : *unit.closure) {
    for (const auto& [directive, name] : mentions_in(*file)) {
      const bool for_its_value = reads_value(*directive, name);
      if (const params::Constant* constant = own_constant(unit, name)) {
        if (!unit.first().defines && hides(*directive, name))
          warnings.push_back(hidden_by_macro(tree.locate(*file, directive->begin), "this macro", *constant));
        if (directive->tests() && !for_its_value) check_switch(tree, unit, *file, *directive, *constant);
      }
      std::optional<Diagnostic> fault = fault_in(unit, name, for_its_value);
      if (!fault) continue;
      std::set<std::string_view> seen;
      std::optional<Location> test;
      if (directive->tests())
        test = tree.locate(*file, directive->begin);
      else if (for_its_value)
        test = test_of(tree, unit, directive->macro(), seen);
      if (!test) continue;
      fault->where = *test;
      throw InputError(*fault);
    }
  }
  return warnings;
}

} // namespace kiln::rtc
