#include "src/source/writes.hpp"

#include "src/source/lexer.hpp"

#include <algorithm>

namespace kiln::source {
namespace {

/// Empty before the first token and past the last.
std::string_view token_at(const Tokens& tokens, std::size_t at) { return at < tokens.size() ? tokens[at] : ""; }

std::size_t subscripts_after(const Tokens& tokens, std::size_t at) {
  std::size_t count = 0;
  for (std::size_t next = at + 1; token_at(tokens, next) == "["; next = closing(tokens, next) + 1) ++count;
  return count;
}

/// The most subscripts that follow a name: with fewer it may be a pointer into the variable. A member's name
/// counts only after a dot or a type, since an unrelated `x[i]` is common.
std::size_t dimensions_of(std::string_view name, bool member, std::span<const Scan* const> all) {
  std::size_t most = 0;
  for (const Scan* scan : all) {
    const std::string_view code = scan->code();
    for (std::size_t at = scan->find(name); at != std::string_view::npos; at = scan->find(name, at + 1)) {
      const std::size_t begin = code.substr(0, at).find_last_of(";{}\n") + 1;
      const Tokens before = tokenize(code.substr(begin, at - begin));
      const std::string_view last = token_at(before, before.size() - 1);
      if (member ? last == "." || (is_word(last) && !is_any(last, {"return", "else"})) : last != ".")
        most = std::max(most, subscripts_after(tokenize(code.substr(at, code.find(';', at) - at)), 0));
    }
  }
  return most;
}

/// Whether the variable at `at`, with its subscripts and members, is an operand whose value alone is used.
bool is_read(const Tokens& tokens, std::size_t at, std::size_t dimensions, std::span<const Scan* const> all) {
  const auto token = [&](std::size_t i) { return token_at(tokens, i); };
  std::size_t first = at;
  while (token(first - 1) == "::" && is_word(token(first - 2)) && token(first - 2) != "return") first -= 2;
  if (token(first - 1) == "::") --first;
  std::size_t last_name = at;
  std::size_t next = at + 1;
  while (token(next) == "[" || token(next) == ".") {
    if (token(next) == ".") last_name = next + 1;
    next = token(next) == "." ? next + 2 : closing(tokens, next) + 1;
  }
  const std::string_view after = token(next);
  const std::string_view before = token(first - 1);
  const bool steps = (is_any(after, {"+", "-"}) && token(next + 1) == after) ||
                     (is_any(before, {"+", "-"}) && token(first - 2) == before);
  const bool assigns = (after == "=" && token(next + 1) != "=") ||
                       (is_any(after, {"+", "-", "*", "/", "%", "&", "|", "^"}) && token(next + 1) == "=") ||
                       (is_any(after, {"<", ">"}) && token(next + 1) == after && token(next + 2) == "=");
  const bool argument = is_any(before, {"(", ",", "{", ":", "?"}) && is_any(after, {")", ",", "}", ":", ";"}) &&
                        !is_any(token(first - 2), {"if", "while", "switch"});
  const bool bound = (before == "=" && token(first - 3) == "&") || (before == "return" && after == ";");
  if (steps || assigns || argument || bound || before == "&" || after == "(") return false;
  return subscripts_after(tokens, last_name) >=
         (last_name == at ? dimensions : dimensions_of(token(last_name), true, all));
}

/// `#define COUNT stats.count` is the variable under another name, and `#define TWICE 2 * n` is not.
bool is_alias(const Scan& scan, std::size_t offset) {
  const auto directive = std::ranges::lower_bound(scan.directives(), offset, {}, &Directive::end);
  if (directive == scan.directives().end() || directive->begin > offset || directive->keyword != "define") return false;
  const Tokens before = tokenize(scan.code().substr(directive->begin, offset - directive->begin));
  return is_word(before.back()) || is_any(before.back(), {")", "::"});
}

} // namespace

std::size_t first_write(const Scan& scan, std::string_view variable, std::span<const Scan* const> all) {
  if (!scan.names(variable)) return std::string_view::npos;
  const Tokens tokens = tokenize(scan.code());
  std::size_t dimensions = dimensions_of(variable, false, all);
  bool declaring = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (is_any(tokens[at], {"__device__", "__managed__", ";", "{", "}"})) declaring = is_word(tokens[at]);
    if (tokens[at] != variable || token_at(tokens, at - 1) == ".") continue;
    const auto offset = static_cast<std::size_t>(tokens[at].data() - scan.code().data());
    const std::string_view before = token_at(tokens, at - 1);
    const bool initialises = before == "=" || (before == "&" && token_at(tokens, at - 2) == "=");
    if (declaring && !initialises)
      dimensions = subscripts_after(tokens, at);
    else if (!is_read(tokens, at, dimensions, all) || is_alias(scan, offset))
      return offset;
  }
  return std::string_view::npos;
}

} // namespace kiln::source
