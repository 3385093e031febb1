#include "src/source/scan.hpp"

#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::source {
namespace {

constexpr std::size_t none = std::string_view::npos;

std::string_view word_at(std::string_view text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && continues_identifier(text[end])) ++end;
  return text.substr(at, end - at);
}

std::string_view word_before(std::string_view text, std::size_t at) {
  std::size_t begin = at;
  while (begin > 0 && continues_identifier(text[begin - 1])) --begin;
  return text.substr(begin, at - begin);
}

/// Past the `#` or `%:` at `at`; npos if it is neither.
std::size_t hash_end(std::string_view text, std::size_t at) {
  if (text[at] == '#') return at + 1;
  const std::size_t next = after_splices(text, at + 1);
  return text[at] == '%' && text.substr(next).starts_with(':') ? next + 1 : none;
}

bool starts_line(std::string_view code, std::size_t at) {
  const std::size_t before = code.substr(0, at).find_last_not_of(" \t\f\v");
  return before == none || code[before] == '\n';
}

/// In `#include <a//b's.h>` nothing opens a comment or a literal. `at` follows the `#`.
std::size_t skip_header_name(std::string_view text, std::size_t at) {
  const std::string_view line = text.substr(at, text.find('\n', at) - at);
  const std::size_t open = line.find('<');
  const std::string_view keyword = trim(line.substr(0, open));
  const std::size_t close = line.find('>', open);
  return (keyword == "include" || keyword == "include_next") && close != none ? at + close + 1 : at;
}

/// Whether the apostrophe at `at` is inside a number, as in `1'000` and `0xAB'CD`, and not as in `case'a':`.
bool separates_digits(std::string_view text, std::size_t at) {
  if (at + 1 == text.size() || !continues_identifier(text[at + 1])) return false;
  for (std::string_view word = word_before(text, at); !word.empty(); word = word_before(text, at)) {
    if (is_digit(word.front())) return true;
    at -= word.size();
    if (at == 0 || (text[at - 1] != '\'' && text[at - 1] != '.')) break;
    --at;
  }
  return false;
}

/// The next of a few rare characters. One `memchr` for each is many times faster than a loop over the text.
class Stops {
public:
  explicit Stops(std::string_view text) : text_(text) {
    for (std::size_t i = 0; i < next_.size(); ++i) next_[i] = text.find(characters[i]);
  }
  std::size_t from(std::size_t at) {
    for (std::size_t i = 0; i < next_.size(); ++i)
      if (next_[i] < at) next_[i] = text_.find(characters[i], at);
    return std::ranges::min(next_);
  }

private:
  static constexpr std::string_view characters = "/\"'#%";
  std::string_view text_;
  std::array<std::size_t, characters.size()> next_{};
};

/// The operands of `__has_include`, and in a test also those of a macro that may be one: `HAS("x.h")`.
void find_asked_headers(Directive& directive) {
  const std::string_view rest = directive.rest;
  if (!directive.tests() && rest.find("__has_include") == none) return;
  for (std::size_t open = rest.find('('); open != none; open = rest.find('(', open + 1)) {
    const std::string_view asker = word_before(rest, rest.substr(0, open).find_last_not_of(" \t") + 1);
    const bool direct = asker.starts_with("__has_include");
    const std::size_t operand = rest.find_first_not_of(" \t", open + 1);
    if (operand == none || asker.empty() || !(direct || directive.tests())) continue;
    if (auto header = HeaderName::parse(rest.substr(operand))) {
      header->next = asker == "__has_include_next";
      if (!header->name.starts_with('-')) directive.headers.push_back(std::move(*header)); // __has_warning("-Wall")
    } else if (direct && directive.tests() && starts_identifier(rest[operand])) {
      directive.header_macros.emplace_back(operand, word_at(rest, operand).size());
    }
  }
}

} // namespace

std::optional<HeaderName> HeaderName::parse(std::string_view text) {
  text = trim(text);
  const bool quoted = text.starts_with('"');
  const std::size_t end = text.find(quoted ? '"' : '>', 1);
  if ((!quoted && !text.starts_with('<')) || end == none) return std::nullopt;
  return HeaderName{std::string(text.substr(1, end - 1)), quoted};
}

std::string_view Directive::macro() const { return word_at(rest, 0); }

void NameSet::add(std::string_view name, std::size_t id) {
  ids_.emplace(name, id);
  lengths_[static_cast<unsigned char>(name.front())] |= std::uint64_t{1} << (name.size() % 64);
}

std::vector<std::size_t> NameSet::find_in(std::string_view code) const {
  std::vector<std::size_t> found;
  for (std::size_t first = 0; first < lengths_.size(); ++first) {
    if (lengths_[first] == 0) continue;
    for (std::size_t at = code.find(static_cast<char>(first)); at != none;
         at = code.find(static_cast<char>(first), at + 1)) {
      if (at > 0 && continues_identifier(code[at - 1])) continue;
      const std::string_view word = word_at(code, at);
      if (((lengths_[first] >> (word.size() % 64)) & 1U) == 0) continue;
      if (const auto known = ids_.find(word); known != ids_.end()) found.push_back(known->second);
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Scan::Scan(std::string_view text) : text_(text) {
  Stops stops(text);
  std::vector<std::size_t> hashes;
  for (std::size_t at = stops.from(0); at != none; at = stops.from(at)) {
    if (text[at] == '/') {
      at = skip_comment(at);
    } else if (text[at] == '"' || text[at] == '\'') {
      at = skip_literal(at);
    } else if (const std::size_t end = hash_end(text, at); end != none && starts_line(code(), at)) {
      hashes.push_back(at);
      at = skip_header_name(text, end);
    } else {
      ++at;
    }
  }
  for (const std::size_t at : hashes)
    if (directives_.empty() || at >= directives_.back().end) directives_.push_back(directive_at(at));
}

void Scan::blank(std::size_t begin, std::size_t end) {
  if (blanked_.empty()) blanked_ = text_;
  blanked_.replace(begin, end - begin, end - begin, ' ');
}

std::size_t Scan::skip_comment(std::size_t at) {
  const std::size_t second = after_splices(text_, at + 1);
  if (second == text_.size() || (text_[second] != '/' && text_[second] != '*')) return at + 1;
  std::size_t end = text_[second] == '/' ? line_end(text_, second) : none;
  for (std::size_t star = second; end == none;) {
    star = text_.find('*', star + 1);
    if (star == none)
      end = text_.size();
    else if (const std::size_t next = after_splices(text_, star + 1); text_.substr(next).starts_with('/'))
      end = next + 1;
  }
  for (std::size_t hash = at; text_[second] == '*' && (hash = text_.substr(0, end).find('#', hash + 1)) != none;)
    if (starts_line(text_, hash) && trim(text_.substr(hash + 1, 64)).starts_with("include")) commented_.push_back(hash);
  blank(at, end);
  return end;
}

std::size_t Scan::skip_literal(std::size_t at) {
  const char quote = text_[at];
  const std::string_view prefix = word_before(text_, at);
  constexpr std::array prefixes{"", "L", "u", "U", "u8"};
  const bool raw =
      quote == '"' && prefix.ends_with('R') && std::ranges::count(prefixes, prefix.substr(0, prefix.size() - 1)) > 0;
  if (quote == '\'' && separates_digits(text_, at)) return at + 1;
  std::size_t end = at + 1;
  if (const std::size_t open = raw ? text_.find('(', at) : none; open != none) {
    const std::string last = ")" + std::string(text_.substr(at + 1, open - at - 1)) + '"';
    end = text_.find(last, open);
    end = end == none ? text_.size() : end + last.size() - 1;
  } else {
    while (end < text_.size() && text_[end] != quote && text_[end] != '\n') {
      if (const std::size_t next = after_splices(text_, end); next != end)
        end = next;
      else
        end = (text_[end] == '\\' ? after_splices(text_, end + 1) : end) + 1;
    }
  }
  // An apostrophe in an #error, say. To a compiler it takes the rest of its line.
  if (end >= text_.size() || text_[end] != quote) return std::min(end, text_.size());
  blank(at + 1, end);
  return end + 1;
}

Directive Scan::directive_at(std::size_t begin) const {
  Directive directive{.begin = begin, .end = line_end(code(), begin)};
  std::string line;
  std::size_t literal_end = 0;
  for (std::size_t at = hash_end(text_, begin); (at = after_splices(text_, at)) < directive.end; ++at) {
    const char c = code()[at];
    if ((c == '"' || c == '\'') && at > literal_end) {
      const std::size_t close = code().find_first_not_of(' ', at + 1);
      if (close < directive.end && code()[close] == c) literal_end = close;
    }
    const char original = at < literal_end ? text_[at] : c;
    if (original != '\n' && original != '\r') line += original;
  }
  const std::string_view words = trim(line);
  directive.keyword = word_at(words, 0);
  directive.rest = trim(words.substr(directive.keyword.size()));

  if (!directive.includes()) {
    if (directive.tests() || directive.keyword == "define") find_asked_headers(directive);
  } else if (auto header = HeaderName::parse(directive.rest)) {
    header->next = directive.keyword == "include_next";
    directive.headers.push_back(std::move(*header));
  } else if (directive.keyword == "include" && !directive.rest.empty() && directive.macro() == directive.rest) {
    directive.header_macros.emplace_back(0, directive.rest.size());
  }
  return directive;
}

std::size_t Scan::find(std::string_view identifier, std::size_t from) const {
  for (std::size_t at = code().find(identifier, from); at != none; at = code().find(identifier, at + 1))
    if (word_before(code(), at).empty() && word_at(code(), at).size() == identifier.size()) return at;
  return none;
}

int Scan::line_at(std::size_t offset) const {
  return 1 + static_cast<int>(std::ranges::count(text_.substr(0, offset), '\n'));
}

bool Scan::is_conditional(std::size_t offset) const {
  bool guarded = directives_.size() > 1 && directives_[0].keyword == "ifndef" && directives_[1].keyword == "define" &&
                 directives_[0].macro() == directives_[1].macro();
  int depth = 0;
  int depth_at_offset = 0;
  for (const Directive& directive : directives_) {
    depth += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.keyword == "endif");
    if (directive.begin < offset) depth_at_offset = depth;
    if (depth == 0 && &directive != &directives_.back()) guarded = false; // It is only a macro's default.
  }
  return depth_at_offset > (guarded ? 1 : 0);
}

} // namespace kiln::source
