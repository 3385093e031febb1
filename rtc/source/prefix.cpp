#include "rtc/source/prefix.hpp"

#include "rtc/source/user_files.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;

/// Of a header outside the source set, whose size is not known.
constexpr std::size_t library_weight = 1'000'000;

bool is_clang(const Unit& unit) { return unit.view.settings.target().backend() == Backend::hip; }

/// Other pragmas may belong to the next declaration, or to their file.
bool may_move(const Directive& directive) {
  if (directive.keyword == "pragma") return has(directive.rest, "diag");
  if (directive.keyword == "include") return !directive.headers.empty();
  return directive.tests() || source::is_any(directive.keyword, {"define", "undef", "else", "endif", "error"});
}

/// clang knows a file by its path, and each compile has its files in another folder. So `#pragma once` becomes a guard.
std::string guarded(const SourceFile& file) {
  const std::string macro = "kiln_once_" + Digest::of(file.name).hex();
  std::vector<Edit> edits;
  for (const source::Scan scan(file.text); const Directive& directive : scan.directives())
    if (directive.keyword == "pragma" && directive.rest == "once")
      edits.push_back({directive.begin, directive.end, "#define " + macro});
  return edits.empty() ? file.text : fmt::format("#ifndef {}\n{}#endif\n", macro, apply_edits(file.text, edits));
}

/// So that sources can share it, a prefix has neither their names nor their line numbers, unless a test could read one.
std::string without_places(std::string_view opening) {
  const source::Scan scan(opening);
  const bool evaluates = std::ranges::any_of(scan.directives(), [](const Directive& directive) {
    return directive.keyword == "if" || directive.keyword == "elif";
  });
  std::vector<Edit> edits;
  for (const Directive& directive : scan.directives())
    if (directive.keyword == "line" && !has(directive.rest, "\"<kiln>"))
      edits.push_back({directive.begin, directive.end,
                       fmt::format("#line {} \"{}\"", evaluates ? leading_number(directive.rest) : 1, prefix_place)});
  return apply_edits(opening, edits);
}

/// Follows the includes of a source set.
class Reach {
public:
  Reach(const Unit& unit, const SourceSet& source) : wrapper_(source::wrapper_name(unit.view.settings.program())) {
    const Codegen& codegen = source.codegen;
    end.id = Digest::of(wire::pack(codegen.target, codegen.math, codegen.options, source.system_dirs,
                                   source.has_full_library, unit.is_full()));
    if (!source.system_dirs.empty()) end.id = end.id.then(wrapper_);
    for (const SourceFile& header : source.headers) files_[header.name] = &header;
    // A library may include any of the built-in headers, and those of the program that it has asked for.
    for (const SourceFile& header : source.headers)
      if (header.is_builtin && (unit.builtins->has_all || source.has_full_library))
        end.id = end.id.then(*end.headers.insert(header.name).first);
    for (const auto& [name, file] : unit.closure->served) add("#include <" + name + ">");
    end.weight = is_clang(unit) ? library_weight : 0; // It reads a large header of its own first.
  }

  void add(std::string_view text) {
    for (std::vector texts{text}; !texts.empty();) {
      const std::string_view next = texts.back();
      texts.pop_back();
      end.id = end.id.then(next);
      end.weight += next.size();
      hides_once = hides_once || has_any(next, {"\"once\"", "(once)"});
      for (const source::Scan scan(next); const Directive& directive : scan.directives()) {
        for (const source::HeaderName& header : directive.headers) {
          if (!seen_.insert(header.name).second) continue;
          const auto file = files_.find(header.name);
          if (file == files_.end()) {
            end.weight += directive.includes() ? library_weight : 0;
            continue;
          }
          end.headers.insert(header.name);
          end.holds_values = end.holds_values || header.name == wrapper_ || header.name == defines_header;
          texts.push_back(file->second->text);
        }
      }
    }
  }

  PrefixEnd end;
  bool hides_once = false; ///< In `_Pragma`, or in a macro around it.

private:
  std::string wrapper_;
  std::map<std::string_view, const SourceFile*> files_;
  std::set<std::string> seen_;
};

} // namespace

bool can_have_prefix(const Unit& unit) {
  return (is_clang(unit) || unit.is_nvrtc()) && !unit.relocatable && !unit.closure->has_computed_includes &&
         !unit.has_real_paths;
}

std::vector<std::span<const Directive>> leading_directives(const Unit& unit) {
  std::vector<std::span<const Directive>> blocks;
  const source::File& file = unit.source();
  const auto leads_back = [&](const auto& link) { return link.second == &file; };
  if (!can_have_prefix(unit) || std::ranges::any_of(unit.closure->links, leads_back)) return blocks;
  const std::span directives = file.scan.directives();
  int depth = 0;
  for (std::size_t at = 0, first = 0, end = 0; at < directives.size(); end = directives[at++].end) {
    const Directive& directive = directives[at];
    const bool continues = directive.keyword.starts_with("el") || directive.keyword == "endif";
    if (file.scan.code().find_first_not_of(" \t\r\n", end) != directive.begin || !may_move(directive) ||
        (continues && depth == 0))
      break;
    depth += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.keyword == "endif");
    if (depth != 0) continue;
    blocks.push_back(directives.subspan(first, at + 1 - first));
    first = at + 1;
  }
  return blocks;
}

std::vector<PrefixEnd> prefix_ends(const Unit& unit, const WrittenSource& written) {
  const std::string_view opening = std::ranges::find(written.source.headers, opening_header, &SourceFile::name)->text;
  std::vector<PrefixEnd> ends;
  Reach reach(unit, written.source);
  for (const std::size_t cut : written.cuts) {
    const std::string text = without_places(opening.substr(reach.end.cut, cut - reach.end.cut));
    const std::size_t before = reach.end.weight + text.size();
    reach.add(text);
    reach.end.text += text;
    reach.end.cut = cut;
    if (reach.hides_once && is_clang(unit)) break;
    if (reach.end.weight != before) ends.push_back(reach.end); // It has read a new header.
  }
  return ends;
}

SourceSet take_prefix(const Unit& unit, const PrefixEnd& end, SourceSet& source) {
  SourceSet prefix{.codegen = source.codegen,
                   .name = source.name,
                   .system_dirs = source.system_dirs,
                   .has_full_library = source.has_full_library};
  for (SourceFile& file : source.headers) {
    if (!end.headers.contains(file.name)) continue;
    if (is_clang(unit)) file.text = guarded(file);
    prefix.headers.push_back(file);
  }
  // A library may name the wrapper too.
  if (std::string wrapper = source::wrapper_name(unit.view.settings.program());
      !source.system_dirs.empty() && !end.headers.contains(wrapper))
    prefix.headers.push_back({std::move(wrapper), std::string(SourceSet::withheld)});
  std::string& opening = std::ranges::find(source.headers, opening_header, &SourceFile::name)->text;
  prefix.headers.push_back({std::string(SourceSet::prefix_header), end.text});
  opening.erase(0, end.cut);
  source.headers.push_back(prefix.headers.back());
  source.has_prefix = true;
  return prefix;
}

} // namespace kiln::rtc
