#include "rtc/source/user_files.hpp"

#include "rtc/source/computed_includes.hpp"
#include "rtc/source/dialect.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;
using source::File;

/// What takes the place of a macro that stands for a header's name. Each file has its own, as it has its own folder.
std::string alias_of(std::string_view macro, const File* user) {
  return fmt::format("kiln_include_{}_{}", id_of(user), macro);
}

/// Gives the line at this offset its name and number again, under any `#line` of the file's own.
std::string resuming_at(const Unit& unit, const File& file, std::size_t offset) {
  std::string name = string_literal(unit.path_of(file));
  int shift = 0;
  for (const Directive& directive : file.scan.directives()) {
    if (directive.begin >= offset) break;
    if (directive.keyword != "line" || leading_number(directive.rest) == 0) continue;
    shift = leading_number(directive.rest) - file.scan.line_at(directive.end) - 1;
    if (has(directive.rest, "\"")) name = directive.rest.substr(directive.rest.find('"'));
  }
  return fmt::format("#line {} {}\n", file.scan.line_at(offset) + shift, replace_all(name, "\\?", "?"));
}

/// Under NVRTC these functions are macros of the prelude. A source is not to see that, so a second macro says whether
/// it has one of its own.
bool is_renamed_function(const Unit& unit, std::string_view name) {
  return unit.is_nvrtc() && source::is_any(name, {"pow", "isfinite", "isinf", "isnan", "signbit"});
}

std::string own_macro(const Unit& unit, std::string_view name) {
  return (is_renamed_function(unit, name) ? "kiln_own_" : "") + std::string(name);
}

} // namespace

std::string name_for(const File* file) {
  std::string name = std::filesystem::path(file->path).filename();
  std::ranges::replace_if(name, [](char c) { return !continues_identifier(c) && c != '.'; }, '_');
  return fmt::format("kiln_{}_{}", id_of(file), replace_all(name, "..", "__"));
}

std::string line_directive(const std::string& path, int line) {
  return fmt::format("#line {} {}\n", line, replace_all(string_literal(path), "\\?", "?"));
}

UserFiles::UserFiles(const Unit& unit, bool has_macros, std::vector<SourceFile>& headers)
    : unit_(unit), closure_(*unit.closure), has_macros_(has_macros), suspects_(suspects_in(unit)), headers_(headers) {}

std::string UserFiles::operand(const File* from, const source::HeaderName& header) const {
  const File* file = closure_.link(from, header);
  return '<' + (file == nullptr ? header.name : name_for(file)) + '>';
}

std::string UserFiles::opening() const {
  std::string text;
  for (const auto& [macro, value] : closure_.options.macros) {
    if (closure_.include_macros.contains(macro)) text += define_aliases(macro, value);
    if (const std::string error = error_if_hiding(macro, " " + value, "the option -D" + macro); !error.empty())
      text += fmt::format("#ifdef {}\n{}{}\n#endif\n", macro, line_directive(unit_.path_of(unit_.source())), error);
  }
  return text;
}

void UserFiles::add_discovered() {
  for (const auto& [name, file] : closure_.served) headers_.push_back({name, "#include <" + name_for(file) + ">\n"});
  for (const auto& [file, include] : closure_.computed) {
    const int line = ComputedName::parse(include.flat_name).value_or(ComputedName{.file = "", .line = 1}).line;
    std::string text = line_directive(unit_.path_of(*file), line);
    text += include_text(*file, line, *source::HeaderName::parse(include.header)) + "\n";
    headers_.push_back({include.flat_name, std::move(text)});
  }
}

/// One line that stands for several.
std::string UserFiles::include_of(std::string text) {
  const std::string name = "kiln_lines_" + Digest::of(text).hex() + ".h";
  if (joined_lines_.insert(name).second) headers_.push_back({name, std::move(text)});
  return "#include <" + name + '>';
}

/// Beside each definition of a macro that stands for a header's name go its aliases, which hold the flat name.
std::string UserFiles::define_aliases(std::string_view macro, std::string_view value) const {
  std::string text;
  for (const File* user : closure_.include_macros.find(macro)->second) {
    text += "#undef " + alias_of(macro, user) + "\n";
    if (const auto header = source::HeaderName::parse(value))
      text += "#define " + alias_of(macro, user) + " " + operand(user, *header) + "\n";
  }
  return text;
}

std::string UserFiles::include_text(const File& file, int line, const source::HeaderName& header) {
  const bool is_outside =
      closure_.link(&file, header) == nullptr && header.name != source::wrapper_name(unit_.view.settings.program());
  // A file that is served under this name wraps the toolkit's.
  const bool skips = is_outside && header.next && closure_.served.contains(header.name);
  std::string text = (skips ? "#include_next " : "#include ") + operand(&file, header);
  if (!is_outside || !has_macros_) return text;
  // A library's header must not see the constants' macros: one called `N` or `T` would break it.
  return include_of(fmt::format("#include <{}>\n{}{}\n#include <{}>\n", undefines_header,
                                line_directive(unit_.path_of(file), line), text, defines_header));
}

std::string UserFiles::rewrite_include(const File& file, const Directive& directive) {
  const int line = directive.headers.empty() || has_macros_ ? file.scan.line_at(directive.begin) : 0;
  if (!directive.headers.empty()) return include_text(file, line, directive.headers.front());
  if (directive.keyword != "include")
    return "#error kiln follows #include_next only with a name in quotes or angle brackets";
  const std::string folder = fmt::format("{}{}_{}/", ComputedName::prefix, id_of(&file), line);
  const std::string place = line_directive(unit_.path_of(file), line);
  std::string asks = fmt::format("#include KILN_EXPANDED({}{})", folder, directive.rest);
  // NVRTC ends the name at the first quote inside it. So it gets a name in quotes between angle brackets.
  if (unit_.is_nvrtc())
    headers_.push_back({folder + '\\', fmt::format("{}#include KILN_ANGLED({}{})\n", place, folder, directive.rest)});
  if (directive.header_macros.empty()) return asks;
  // A macro that is plainly one name needs no second compile.
  return include_of(
      fmt::format("#ifdef {0}\n#include {0}\n#else\n{1}{2}\n#endif\n", alias_of(directive.rest, &file), place, asks));
}

/// For a directive that asks whether headers exist.
std::optional<std::string> UserFiles::rewrite_has_include(const File& file, const Directive& directive) const {
  std::string text = directive.rest;
  if (directive.headers.empty() && directive.header_macros.empty()) {
    if (!directive.tests()) return std::nullopt;
    for (const std::string_view word : source::tokenize(directive.rest))
      if (is_renamed_function(unit_, word))
        text.replace(static_cast<std::size_t>(word.data() - directive.rest.data()) + text.size() -
                         directive.rest.size(),
                     word.size(), own_macro(unit_, word));
    return text == directive.rest ? std::nullopt : std::optional("#" + directive.keyword + " " + text);
  }
  for (const auto& [offset, length] : directive.header_macros) {
    const std::size_t moved = offset + text.size() - directive.rest.size();
    text.replace(moved, length, alias_of(directive.rest.substr(offset, length), &file));
  }
  for (const auto& header : directive.headers) {
    text = replace_all(text, header.spelled(), operand(&file, header));
    if (header.next) text = replace_all(text, "__has_include_next", "__has_include");
  }
  return "#" + directive.keyword + " " + text;
}

/// Empty unless the macro gives a constant's name a value of its own, which neither `N(x) x` nor `N P::N` does.
std::string UserFiles::error_if_hiding(std::string_view macro, std::string_view value, std::string_view what) const {
  const params::Constant* constant = unit_.first().defines ? nullptr : unit_.own_constant(macro);
  if (constant == nullptr || value.starts_with('(') || std::ranges::count(source::tokenize(value), macro) != 0)
    return "";
  return fmt::format(R"(#error {} hides the constant {}, so setting that would have no effect; remove or rename )"
                     R"(the macro, and add "defines": true if the source needs the constant as a macro)",
                     what, constant->key);
}

// The refusals are directives too, so that one in a dead branch counts for nothing.
std::optional<std::string> UserFiles::rewrite_macro(const File& file, const Directive& directive) {
  const std::string_view macro = directive.macro();
  const std::string_view value = std::string_view(directive.rest).substr(macro.size());
  const bool defines = directive.keyword == "define";
  if (std::ranges::count(unit_.macros, macro, &emit::Macro::name) > 0)
    return fmt::format("#error {0} is a constant of the defaults file, which this line would override; remove the "
                       "line, or put it under #ifndef {0}",
                       macro);
  if (std::string error = defines ? error_if_hiding(macro, value, "this macro") : ""; !error.empty()) return error;
  if (closure_.include_macros.contains(macro))
    return include_of(fmt::format("#{} {}\n{}", directive.keyword, directive.rest, define_aliases(macro, value)));
  std::optional<std::string> text = rewrite_has_include(file, directive);
  const bool is_renamed = is_renamed_function(unit_, macro);
  if (is_renamed && !defines)
    return include_of(fmt::format("#ifdef {1}\n#undef {0}\n#undef {1}\n#endif\n", macro, own_macro(unit_, macro)));
  if (!defines || !is_implicit_macro(unit_, macro)) return text;
  return include_of(fmt::format("#undef {}\n{}{}{}\n", macro,
                                is_renamed ? "#define " + own_macro(unit_, macro) + "\n" : "",
                                resuming_at(unit_, file, directive.begin), text.value_or("#define " + directive.rest)));
}

std::optional<std::string> UserFiles::rewrite(const File& file, const Directive& directive) {
  if (directive.includes()) return rewrite_include(file, directive);
  if (directive.keyword == "embed") return "#error kiln does not follow #embed; put the data into a header";
  if (directive.keyword == "import") return "#error kiln does not follow #import; use #include and #pragma once";
  if (directive.tests()) return rewrite_has_include(file, directive);
  // NVRTC ignores these two, which is right only while there is no such macro.
  if (const auto parts = split(directive.rest, '"');
      directive.keyword == "pragma" && unit_.is_nvrtc() && parts.size() == 3 &&
      (parts[0].starts_with("push_macro") || parts[0].starts_with("pop_macro")))
    return include_of(
        fmt::format("#ifdef {}\n{}#error NVRTC has no push_macro and pop_macro, so {} would keep the wrong "
                    "value; set \"compiler\": \"full\"\n#endif\n",
                    own_macro(unit_, parts[1]), resuming_at(unit_, file, directive.begin), parts[1]));
  if (directive.keyword == "define" || directive.keyword == "undef") return rewrite_macro(file, directive);
  return std::nullopt;
}

std::vector<Edit> UserFiles::edits_for(const File& file) {
  std::vector<Edit> edits;
  for (const Directive& directive : file.scan.directives())
    if (auto text = rewrite(file, directive)) edits.push_back({directive.begin, directive.end, std::move(*text)});
  // Should the compiler not take it for a comment, it must not read a file unseen.
  for (const std::size_t at : file.scan.commented_includes())
    edits.push_back({at, at, "#error kiln took this line for a comment, and did not follow it: "});

  const auto text_of = [&](const Directive& test) {
    return rewrite_has_include(file, test).value_or("#" + test.keyword + " " + test.rest);
  };
  std::set<std::size_t> checked;
  for (std::size_t index = 0; index < suspects_.size(); ++index) {
    if (const std::size_t at = suspects_[index].chain.front()->begin; suspects_[index].file == &file) {
      edits.push_back({at, at, check_for(suspects_[index], index, text_of) + resuming_at(unit_, file, at)});
      checked.insert(at);
    }
  }
  // In a dead branch the added lines count, and their #line does not. So each branch around them gets one too.
  int depth = 0;
  int shifted = 0;
  for (const Directive& directive : file.scan.directives()) {
    if (checked.contains(directive.begin)) shifted = depth;
    const bool ends_branch = directive.keyword.starts_with("el") || directive.keyword == "endif";
    if (const std::size_t next = directive.end + 1; ends_branch && depth <= shifted && next < file.text.size())
      edits.push_back({next, next, resuming_at(unit_, file, next)});
    depth += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.keyword == "endif");
    shifted = std::min(shifted, depth);
  }
  return edits;
}

} // namespace kiln::rtc
