#include "src/json/reader.hpp"

#include "src/json/encoding.hpp"
#include "src/support/number_text.hpp"
#include "src/support/text.hpp"

#include <utf8.h>

#include <algorithm>
#include <charconv>

namespace kiln::json {
namespace {

std::string advice_on(std::string_view word) {
  const std::string lower = lower_case(word.substr(0, 16));
  if (lower == "true" || lower == "false") return "write " + lower + " in lower case";
  if (lower == "nan") return R"(write "nan", with the quotes)";
  if (lower.starts_with("inf") || lower.starts_with("-inf")) return R"(write "inf" or "-inf", with the quotes)";
  if (starts_identifier(word.front()) || lower.starts_with("0x")) return "names and expressions need double quotes";
  if (word.size() > 1 && word[0] == '0' && is_digit(word[1])) return "a number has no leading zero";
  return "write numbers like 256, -0.5 or 1e-3";
}

class Parser {
public:
  Parser(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  Node document() {
    skip_space();
    if (at_end()) fail(here(), "the file is empty; it should hold a JSON object");
    Node root;
    value(root, 0);
    skip_space();
    if (!at_end()) unexpected("the end of the file");
    return root;
  }

private:
  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  [[nodiscard]] char peek() const { return at_end() ? '\0' : text_[at_]; }
  [[nodiscard]] bool sees(std::string_view text) const { return text_.substr(at_).starts_with(text); }
  [[nodiscard]] Position here() const { return {static_cast<std::uint32_t>(at_), line_, column_}; }

  void advance() {
    const char c = text_[at_++];
    if (c == '\n' || (c == '\r' && peek() != '\n')) {
      ++line_;
      column_ = 1;
    } else if ((c & 0xC0) != 0x80) {
      ++column_;
    }
  }

  bool take(char c) {
    if (peek() != c) return false;
    advance();
    return true;
  }

  bool take(std::string_view text) {
    if (!sees(text)) return false;
    for (std::size_t i = 0; i < text.size(); ++i) advance();
    return true;
  }

  [[noreturn]] void fail(Position where, const std::string& message) const {
    throw InputError(Diagnostic{.where = where.in(file_), .message = message, .key = key_ != nullptr ? *key_ : ""});
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    if (at_end()) fail(here(), "expected " + wanted + ", but the file ends here");
    std::size_t end = at_ + 1;
    while (end < text_.size() &&
           ((text_[end] & 0xC0) == 0x80 || (continues_identifier(peek()) && continues_identifier(text_[end]))))
      ++end;
    std::string advice;
    if (sees("'") || sees("\u201C") || sees("\u201D") || sees("\u201E") || sees("\u2018"))
      advice = "; JSON takes straight double quotes (\")";
    if (sees("```")) advice = "; remove the Markdown fence";
    if (sees("#")) advice = "; a comment starts with //";
    if (sees("<<<<<<<")) advice = "; the file holds an unresolved merge conflict";
    if (is_digit(peek()) && at_ >= 2 && text_[at_ - 1] == ',' && is_digit(text_[at_ - 2]))
      advice = "; a number takes a decimal point and no thousands separator";
    fail(here(), "expected " + wanted + ", not " + quote(text_.substr(at_, end - at_)) + advice);
  }

  void skip_comment() {
    const Position start = here();
    if (take("//")) {
      while (!at_end() && peek() != '\n' && peek() != '\r') advance();
      return;
    }
    if (!take("/*")) unexpected("a comment that starts with // or /*");
    while (!take("*/")) {
      if (at_end()) fail(start, "this comment has no closing */");
      advance();
    }
  }

  void skip_space() {
    for (;;) {
      const char c = peek();
      if (c == ' ' || c == '\n' || c == '\r' || c == '\t')
        advance();
      else if (c == '/')
        skip_comment();
      else if (c != '\xC2' || !take("\u00A0")) // Text pasted from a web page is indented with no-break spaces.
        return;
    }
  }

  void value(Node& node, int depth) {
    node.begin = here();
    if (++values_ > most_values)
      fail(here(), "the file holds more than the limit of " + std::to_string(most_values) + " values");
    if (peek() == '{' || peek() == '[') {
      container(node, depth + 1);
    } else if (peek() == '"') {
      node.kind = Kind::string;
      string(node.text);
      string_bytes_ += node.text.size();
      if (string_bytes_ > most_string_bytes)
        fail(node.begin,
             "the file's strings hold more than the limit of " + std::to_string(most_string_bytes) + " bytes");
    } else {
      word(node);
    }
    node.end = here().offset;
  }

  void word(Node& node) {
    while (continues_identifier(peek()) || peek() == '-' || peek() == '+' || peek() == '.') advance();
    node.text = text_.substr(node.begin.offset, at_ - node.begin.offset);
    if (node.text.empty()) unexpected("a value");
    if (const std::optional<NumberText> number = NumberText::parse(node.text); number && number->is_json())
      node.kind = Kind::number;
    else if (node.text == "true" || node.text == "false")
      node.kind = Kind::boolean;
    else if (node.text != "null")
      fail(node.begin, quote(node.text) + " is not a JSON value; " + advice_on(node.text));
  }

  void container(Node& node, int depth) {
    if (depth > deepest_nesting)
      fail(here(), "the nesting is deeper than the limit of " + std::to_string(deepest_nesting));
    const bool is_object = peek() == '{';
    const char close = is_object ? '}' : ']';
    const std::string* outer_key = key_;
    node.kind = is_object ? Kind::object : Kind::array;
    advance();
    for (skip_space(); !take(close); skip_space()) {
      Node& child = node.children.emplace_back();
      if (is_object) member_key(child);
      value(child, depth);
      key_ = outer_key;
      skip_space();
      if (!take(',') && peek() != close) unexpected(std::string("',' or '") + close + "'");
    }
    if (is_object && node.children.size() > 1) refuse_duplicates(node);
  }

  void member_key(Node& member) {
    member.key_begin = here();
    if (peek() != '"') unexpected("a key in double quotes");
    string(member.key);
    key_ = &member.key;
    skip_space();
    if (!take(':')) unexpected("':' after " + quote(member.key));
    skip_space();
  }

  void refuse_duplicates(const Node& object) {
    sorted_.clear();
    for (const Node& member : object.children) sorted_.emplace_back(std::hash<std::string>()(member.key), &member);
    // By hash first: in a large object, reaching the keys is most of the cost.
    std::ranges::sort(sorted_, {}, [](const auto& one) { return std::tie(one.first, one.second->key, one.second); });
    const auto same = std::ranges::adjacent_find(
        sorted_, [](const auto& a, const auto& b) { return a.first == b.first && a.second->key == b.second->key; });
    if (same == sorted_.end()) return;
    const Node& repeat = *same[1].second;
    throw InputError(Diagnostic{.where = repeat.key_begin.in(file_),
                                .message = "duplicate key " + quote(repeat.key),
                                .key = repeat.key,
                                .notes = {{same[0].second->key_begin.in(file_), "it is first given here"}}});
  }

  void string(std::string& content) {
    const Position start = here();
    advance();
    while (!take('"')) {
      const char c = peek();
      if (at_end() || c == '\n' || c == '\r') fail(start, "this string has no closing quote on its line");
      if (static_cast<unsigned char>(c) < 0x20 && c != '\t') fail(here(), "a string cannot hold a control character");
      if (c == '\\') {
        escape(content);
      } else {
        content += c;
        advance();
      }
      if (content.size() > longest_string)
        fail(start, "this string is longer than the limit of " + std::to_string(longest_string) + " bytes");
    }
  }

  void escape(std::string& content) {
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    const Position start = here();
    advance();
    if (const std::size_t which = letters.find(peek()); which != std::string_view::npos) {
      content += meanings[which];
      advance();
      return;
    }
    std::u16string units(1, code_unit(start));
    if (units[0] == 0) fail(start, "a string cannot hold \\u0000");
    const bool starts_a_pair = units[0] >= 0xD800 && units[0] < 0xDC00;
    if (starts_a_pair && take('\\')) units += code_unit(start);
    try {
      utf8::utf16to8(units.begin(), units.end(), std::back_inserter(content));
    } catch (const utf8::invalid_utf16&) {
      fail(start, "this escape is half of a surrogate pair");
    }
  }

  char16_t code_unit(Position start) {
    const std::string_view digits = take('u') ? text_.substr(at_, 4) : "";
    std::uint16_t unit = 0;
    const char* end = digits.data() + digits.size();
    if (digits.size() != 4 || std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr != end)
      fail(start, R"(this is not a JSON escape; write a backslash as \\, and a path with /)");
    take(digits);
    return unit;
  }

  std::string_view text_;
  const std::string& file_;
  std::size_t at_ = 0;
  int line_ = 1;
  int column_ = 1;
  std::size_t values_ = 0;
  std::size_t string_bytes_ = 0;
  const std::string* key_ = nullptr; // Of the innermost member being read.
  std::vector<std::pair<std::size_t, const Node*>> sorted_;
};

} // namespace

const Node* Node::find(std::string_view name) const {
  if (kind != Kind::object) return nullptr;
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

std::string Node::describe() const {
  switch (kind) {
  case Kind::number: return "the number " + text.substr(0, 40);
  case Kind::string: return quote(text);
  case Kind::array: return "a list";
  case Kind::object: return "an object";
  default: return text;
  }
}

Node parse(std::string_view text, const std::string& file) { return Parser(text, file).document(); }

} // namespace kiln::json
