#include "tools/launcher/texts.hpp"

#include "src/source/lexer.hpp"
#include "src/source/scan.hpp"
#include "src/support/input.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace kiln::launcher {
namespace {

class Spellings {
public:
  void add(std::string_view code) {
    std::string text = replace_all(replace_all(std::string(code), "\\\r\n", ""), "\\\n", "");
    std::ranges::replace_if(text, [](char c) { return !continues_identifier(c); }, ' ');
    for (const std::string_view word : split(text, ' ')) words_.emplace(word);
  }

  void add_file(std::string_view text) {
    add(source::Scan(text).code());
    // A string may become a pragma.
    for (const std::string_view line : split(text, '\n'))
      if (has_any(line, {"_Pragma", "unroll"})) add(line);
  }

  /// A digit may come from a number of any origin.
  [[nodiscard]] bool can_give(const std::string& name) const {
    std::vector<bool> is_reached(name.size() + 1);
    is_reached[0] = true;
    for (std::size_t end = 1; end <= name.size(); ++end)
      for (std::size_t start = 0; start < end && !is_reached[end]; ++start)
        is_reached[end] = is_reached[start] && ((end == start + 1 && is_digit(name[start])) ||
                                                words_.contains(name.substr(start, end - start)));
    return is_reached.back();
  }

private:
  std::unordered_set<std::string> words_;
};

/// Whether it asks only if the macro is defined, other than to give it a default.
bool asks_if_defined(const source::Directive& directive, const source::Directive* next, const std::string& name) {
  if (!directive.tests()) return false;
  const source::Tokens tokens = source::tokenize(directive.rest);
  if (std::ranges::count(tokens, name) != 1 || (next != nullptr && next->keyword == "define" && next->macro() == name))
    return false;
  const auto own = std::ranges::find(tokens, name);
  const auto before = own - (own != tokens.begin() && own[-1] == "(" ? 1 : 0);
  return directive.keyword.ends_with("def") || (before != tokens.begin() && before[-1] == "defined");
}

/// Throws at the first line but kiln's own that the preprocessor has taken, and that defines or undefines one.
void refuse_definitions(std::string_view output, const std::map<std::string_view, const emit::Baked*>& macros,
                        const std::string& generated) {
  Location where;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with("# ") && has(line, "\"")) {
      const std::size_t start = line.find('"') + 1;
      where = {std::string(line.substr(start, line.rfind('"') - start)), leading_number(line.substr(2))};
      continue;
    }
    const source::Tokens words = line.starts_with('#') ? source::tokenize(line.substr(1, 300)) : source::Tokens();
    if (words.size() > 1 && source::is_any(words[0], {"define", "undef"}) && macros.contains(words[1]) &&
        !has(where.file, generated.substr(generated.rfind(".kiln/")))) {
      const bool is_a_flag = where.file.starts_with('<');
      throw InputError(Diagnostic{
          .where = is_a_flag ? Location{} : where,
          .message =
              fmt::format("{} is a constant of the defaults file, and {} would hide an override of it; delete that{}",
                          words[1], is_a_flag ? "a flag" : fmt::format("this #{}", words[0]),
                          is_a_flag || words[0] == "undef" ? "" : ", or put it under #ifndef"),
          .key = macros.at(words[1])->key});
    }
    ++where.line;
  }
}

} // namespace

Texts::Texts(Headers headers, const std::vector<std::string>& folders, std::string generated)
    : compilers_(std::move(headers.compilers)), generated_(std::move(generated)) {
  namespace fs = std::filesystem;
  std::vector<std::string> waiting(headers.own.begin(), headers.own.end());
  std::set<fs::path> known;
  for (const auto* files : {&headers.own, &compilers_})
    for (const std::string& file : *files) known.insert(fs::path(file).lexically_normal());
  while (!waiting.empty()) {
    const fs::path path = std::move(waiting.back());
    waiting.pop_back();
    const source::Scan scan(texts_[path] = read_input(path, input::source));
    for (const source::Directive& directive : scan.directives()) {
      for (const source::HeaderName& header : directive.headers) {
        std::vector<fs::path> places(folders.begin(), folders.end());
        if (header.quoted) places.push_back(path.parent_path());
        std::error_code ignored;
        for (const fs::path& place : places)
          if (const fs::path file = place / header.name;
              fs::is_regular_file(file, ignored) && known.insert(file.lexically_normal()).second)
            waiting.push_back(file);
      }
    }
  }
}

bool Texts::includes_generated(const std::string& name) const { return texts_.contains(generated_ + '/' + name); }

bool Texts::holds_values(const std::string& path) const {
  return path.starts_with(generated_) && !path.starts_with(generated_ + "/kiln/device");
}

std::vector<std::string> Texts::reads(const std::vector<emit::Baked>& values, const Arguments& flags,
                                      bool has_wrapper) const {
  Spellings spellings;
  for (const auto& [path, text] : texts_)
    if (!holds_values(path)) spellings.add_file(text);
  for (const std::string& flag : flags)
    if (has(flag, "=")) spellings.add(flag.substr(flag.find('=')));
  if (spellings.can_give("KILN_BOUNDS")) spellings.add("threads min_blocks waves_per_simd");
  if (spellings.can_give("KILN_WARP_SIZE")) spellings.add("warp_size");

  // The system's headers know nothing of the wrapper, but may be configured by a macro.
  source::NameSet macros;
  for (std::size_t at = 0; at < values.size(); ++at)
    if (values[at].is_macro) macros.add(values[at].name, at);
  if (std::ranges::any_of(values, &emit::Baked::is_macro))
    for (const std::string& file : compilers_)
      for (const std::string text = read_input(file, input::source);
           const std::size_t at : macros.find_in(source::Scan(text).code()))
        spellings.add(values[at].name);

  std::vector<std::string> keys;
  for (const emit::Baked& value : values)
    if ((value.is_macro || (has_wrapper && (value.kernel.empty() || spellings.can_give(value.kernel)))) &&
        spellings.can_give(value.name))
      keys.push_back(value.key);
  return keys;
}

void Texts::check_macros(const std::vector<emit::Baked>& values, const Command& command,
                         const std::vector<Target>& targets) const {
  std::map<std::string_view, const emit::Baked*> macros;
  for (const emit::Baked& value : values)
    if (value.is_macro) macros[value.name] = &value;
  bool may_define =
      std::ranges::any_of(macros, [&](const auto& macro) { return has(join(command.flags, " "), macro.first); });
  for (const auto& [path, text] : texts_) {
    if (macros.empty() || holds_values(path)) continue;
    const source::Scan scan(text);
    for (const source::Directive& directive : scan.directives()) {
      may_define = may_define || (!directive.includes() && macros.contains(directive.macro()));
      const source::Directive* next = &directive == &scan.directives().back() ? nullptr : &directive + 1;
      for (const auto& [name, value] : macros)
        if (value->is_bool && asks_if_defined(directive, next, value->name))
          throw InputError(Diagnostic{
              .where = {path, scan.line_at(directive.begin)},
              .message = fmt::format("{0} is defined as 0 when it is false, so this test would ignore its value; "
                                     "write #if {0}",
                                     name),
              .key = value->key});
    }
  }
  if (may_define) refuse_definitions(preprocessed(command, targets), macros, generated_);
}

} // namespace kiln::launcher
