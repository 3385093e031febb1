#include "rtc/source/conditionals.hpp"

#include "src/support/edits.hpp"

#include "src/params/launch_settings.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;

/// Each `defined N` or `defined(N)` in an expression, replaced.
std::string with_answer(const std::string& expression, std::string_view name, const std::string& answer) {
  std::vector<Edit> edits;
  const source::Tokens words = source::tokenize(expression);
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const std::size_t last = at + (words[at + 1] == "(" ? 3 : 1);
    if (words[at] == "defined" && last < words.size() && words[(at + last + 1) / 2] == name)
      edits.push_back({static_cast<std::size_t>(words[at].data() - expression.data()),
                       static_cast<std::size_t>(words[last].data() - expression.data()) + words[last].size(), answer});
  }
  return std::string(trim(apply_edits(expression, edits)));
}

/// Of `#if A`, `#elif A`, `#ifdef A` and their like.
std::string expression_of(std::string_view keyword, std::string_view rest) {
  return (keyword.ends_with("ndef") ? "!defined " : keyword.ends_with("def") ? "defined " : "") + std::string(rest);
}

/// `#ifndef` before a default or an `#error` only makes sure that there is a value.
bool only_requires(const source::File& file, const Directive& test, std::string_view name) {
  const Directive* next = &test + 1;
  return next != file.scan.directives().data() + file.scan.directives().size() && test.keyword != "ifdef" &&
         !next->tests() && (next->keyword == "error" || next->macro() == name);
}

/// Nothing if the test may use the name as it likes.
std::optional<SuspectIf::Fault> fault_for(const Unit& unit, const source::File& file, const Directive& test,
                                          std::string_view name, const params::Constant* constant) {
  if (!unit.first().defines) return SuspectIf::Fault::reads_or_asks;
  if (constant == nullptr || !constant->value) return SuspectIf::Fault::reads;
  const params::Constant* own = unit.own_constant(name);
  const bool is_false =
      own != nullptr && own->type == "bool" && std::ranges::count(unit.macros, emit::Macro{own->name, "0"}) != 0;
  return is_false && !only_requires(file, test, name) ? std::optional(SuspectIf::Fault::takes_as_set) : std::nullopt;
}

/// What each macro may expand to, under any of its definitions.
class Macros {
public:
  explicit Macros(const source::Closure& closure) {
    for (const auto& [name, value] : closure.options.macros)
      values_.emplace(std::string_view(name).substr(0, name.find('(')), value);
    for (const source::File* file : closure)
      for (const Directive& directive : file->scan.directives())
        if (directive.keyword == "define") values_.emplace(directive.macro(), directive.rest);
  }

  /// With `##` among them if tokens may be pasted into any other.
  [[nodiscard]] std::set<std::string_view> words_behind(const Directive& test) const {
    std::set<std::string_view> words;
    for (std::vector<std::string_view> texts{test.rest}; !texts.empty();) {
      const std::string_view text = texts.back();
      texts.pop_back();
      if (text.find("##") != std::string_view::npos || text.find("%:%:") != std::string_view::npos) words.insert("##");
      for (const std::string_view word : source::tokenize(text)) {
        if (!words.insert(word).second || test.keyword.ends_with("def")) continue;
        for (auto [value, end] = values_.equal_range(word); value != end; ++value) texts.push_back(value->second);
      }
    }
    return words;
  }

private:
  std::multimap<std::string_view, std::string_view> values_;
};

} // namespace

std::vector<SuspectIf> suspects_in(const Unit& unit) {
  std::map<std::string_view, const params::Constant*> names;
  for (const params::Constant* constant : unit.constants()) names.emplace(constant->name, constant);
  for (const params::LaunchSetting& setting : params::baked_settings)
    if (setting.is_in(unit.first())) names.emplace(setting.name, nullptr);
  names.emplace("warp_size", nullptr);

  const Macros macros(*unit.closure);
  std::vector<SuspectIf> suspects;
  for (const source::File* file : *unit.closure) {
    std::vector<std::vector<const Directive*>> chains;
    for (const Directive& test : file->scan.directives()) {
      if (test.opens_conditional()) chains.emplace_back();
      if (test.keyword == "endif" && !chains.empty()) chains.pop_back();
      if (!test.tests() || chains.empty()) continue;
      chains.back().push_back(&test);
      const std::set<std::string_view> words = macros.words_behind(test);
      for (const auto& [name, constant] : names) {
        if (!words.contains(name) && !words.contains("##")) continue;
        if (const auto fault = fault_for(unit, *file, test, name, constant))
          suspects.push_back({file, chains.back(), std::string(name), *fault,
                              *fault == SuspectIf::Fault::takes_as_set ? unit.own_constant(name) : constant});
      }
    }
  }
  return suspects;
}

std::string check_for(const SuspectIf& suspect, std::size_t index,
                      const std::function<std::string(const Directive&)>& text_of) {
  const Directive& test = *suspect.chain.back();
  const std::string expression = expression_of(test.keyword, text_of(test).substr(test.keyword.size() + 1));
  std::string text = fmt::format("#line 1 \"{}{}\"\n", suspect_file_prefix, index);
  // A division by zero is an error only where the preprocessor evaluates it.
  if (suspect.fault == SuspectIf::Fault::takes_as_set)
    text += fmt::format("#if !({}) != !({})\n#error\n#endif\n", expression, with_answer(expression, suspect.name, "0"));
  else
    text +=
        fmt::format("#ifndef {0}\n#define {0} (1 / 0)\n#if {1}\n#endif\n#undef {0}\n#endif\n", suspect.name,
                    with_answer(expression, suspect.name, suspect.fault == SuspectIf::Fault::reads ? "0" : "(1 / 0)"));
  if (suspect.chain.size() == 1) return text;
  std::string earlier;
  for (const Directive* other : std::span(suspect.chain).first(suspect.chain.size() - 1))
    earlier += text_of(*other) + "\n";
  return earlier + "#else\n" + text + "#endif\n";
}

} // namespace kiln::rtc
