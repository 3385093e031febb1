#include "rtc/job/conditionals.hpp"

#include "rtc/backend/log.hpp"
#include "rtc/job/edits.hpp"
#include "rtc/plan/source_checks.hpp"
#include "src/params/launch_settings.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;

std::string file_of_question(std::size_t index) { return fmt::format("<kiln>/test/{}", index); }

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

/// Whether a source does more with a macro than to define it and ask whether it is defined.
bool uses_value(const source::Scan& scan, std::string_view name) {
  for (std::size_t at = scan.find(name); at != std::string::npos; at = scan.find(name, at + 1)) {
    const auto directive = std::ranges::lower_bound(scan.directives(), at, {}, &Directive::end);
    if (directive == scan.directives().end() || directive->begin > at) return true;
    if (directive->keyword == "define" && directive->macro() != name) return true;
    if (!directive->tests()) continue;
    const std::string rest = with_answer(expression_of(directive->keyword, directive->rest), name, "");
    if (std::ranges::count(source::tokenize(rest), name) != 0) return true;
  }
  return false;
}

/// `#ifdef` holds for a bool that is false, since that is defined as 0.
std::optional<Doubt> switch_doubt(const Unit& unit, const source::File& file, const Directive& test,
                                  const params::Constant& constant) {
  if (constant.type != "bool" || std::ranges::count(unit.macros, emit::Macro{constant.name, "0"}) == 0)
    return std::nullopt;
  // `#ifndef` before a default or an `#error` only makes sure that there is a value.
  if (const Directive* next = &test + 1; next != file.scan.directives().data() + file.scan.directives().size())
    if (test.keyword != "ifdef" && (next->keyword == "error" || next->macro() == constant.name) && !next->tests())
      return std::nullopt;
  if (std::ranges::any_of(*unit.closure, [&](const auto* other) { return uses_value(other->scan, constant.name); }))
    return std::nullopt;
  return Doubt{
      .may_read = true,
      .fault = {.message = fmt::format(
                    "{0} is false, but this line asks only whether it is defined, and it is, as 0; write #if {0}",
                    constant.name),
                .key = constant.key,
                .notes = params::value_notes(unit.view.settings, {constant.key})}};
}

/// `constant` is null for a launch setting.
std::optional<Doubt> doubt_about(const Unit& unit, const source::File& file, const Directive& test,
                                 std::string_view name, const params::Constant* constant) {
  const bool defines = unit.first().defines;
  if (defines && constant != nullptr && !constant->value)
    return Doubt{.may_ask = true, .fault = not_set(*constant, {})};
  if (defines && constant != nullptr) {
    const params::Constant* own = unit.own_constant(name);
    return own == nullptr ? std::nullopt : switch_doubt(unit, file, test, *own);
  }
  const bool is_warp = name == "warp_size";
  const std::string setting = is_warp ? "warp_size" : fmt::format("{}.{}", unit.first().key, name);
  return Doubt{
      .may_ask = defines,
      .fault = {.message = fmt::format("#if cannot see '{}': it is a constexpr parameter, not a macro", name),
                .key = constant != nullptr ? constant->key : setting,
                .notes = {{.message = is_warp ? "use `if constexpr`, or the macro KILN_WARP_SIZE"
                                              : "use `if constexpr`, or a constant under \"defines\": true"}}}};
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

std::vector<Doubt> doubts_in(const source::Tree& tree, const Unit& unit) {
  std::map<std::string_view, const params::Constant*> names;
  for (const params::Constant* constant : unit.constants()) names.emplace(constant->name, constant);
  for (const params::LaunchSetting& setting : params::baked_settings)
    if (setting.is_in(unit.first())) names.emplace(setting.name, nullptr);
  names.emplace("warp_size", nullptr);

  const Macros macros(*unit.closure);
  std::vector<Doubt> doubts;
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
        std::optional<Doubt> doubt = doubt_about(unit, *file, test, name, constant);
        if (!doubt) continue;
        doubt->file = file;
        doubt->chain = chains.back();
        doubt->name = name;
        doubt->fault.where = tree.locate(*file, test.begin);
        doubt->fault.kernels = unit.recipe.kernels;
        doubts.push_back(std::move(*doubt));
      }
    }
  }
  return doubts;
}

std::string question_for(const Doubt& doubt, std::size_t index,
                         const std::function<std::string(const Directive&)>& text_of) {
  const Directive& test = *doubt.chain.back();
  const std::string expression = expression_of(test.keyword, text_of(test).substr(test.keyword.size() + 1));
  std::string text =
      fmt::format("#if {}\n#endif\n", with_answer(expression, doubt.name, doubt.may_ask ? "0" : "(1 / 0)"));
  if (!doubt.may_read)
    text = fmt::format("#ifndef {0}\n#define {0} (1 / 0)\n{1}#undef {0}\n#endif\n", doubt.name, text);
  text.insert(0, fmt::format("#line 1 \"{}\"\n", file_of_question(index)));
  if (doubt.chain.size() == 1) return text;
  std::string earlier;
  for (const Directive* other : std::span(doubt.chain).first(doubt.chain.size() - 1)) earlier += text_of(*other) + "\n";
  return earlier + "#else\n" + text + "#endif\n";
}

const Doubt* confirmed(const std::vector<Doubt>& doubts, std::string_view log) {
  std::set<std::string> files;
  for (const Diagnostic& diagnostic : parse_log(log))
    if (lower_case(diagnostic.message).find("division by zero") != std::string::npos)
      files.insert(diagnostic.where.file);
  for (std::size_t index = 0; index < doubts.size(); ++index)
    if (files.contains(file_of_question(index))) return &doubts[index];
  return nullptr;
}

} // namespace kiln::rtc
