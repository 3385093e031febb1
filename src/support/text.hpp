#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <vector>

// None of these depends on the locale.
namespace kiln {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_identifier(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
constexpr bool continues_identifier(char c) { return starts_identifier(c) || is_digit(c); }

[[nodiscard]] constexpr bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
[[nodiscard]] bool has_any(std::string_view text, std::initializer_list<std::string_view> parts);
[[nodiscard]] std::string_view trim(std::string_view text);
/// 0 if the text starts with no number.
template <class T = int> [[nodiscard]] T leading_number(std::string_view text) {
  T number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}
[[nodiscard]] std::string lower_case(std::string_view text);
/// Keeps empty pieces.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// "a, b, c and 97 more".
[[nodiscard]] std::string abridge(const std::vector<std::string>& names, std::size_t most = 5);
[[nodiscard]] std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// `text` as a C++ string literal that no content can end early.
[[nodiscard]] std::string string_literal(std::string_view text);
/// "; did you mean 'x'?" for the nearest of `known`, or "" if none is near.
[[nodiscard]] std::string suggestion(std::string_view name, const std::vector<std::string>& known);

} // namespace kiln
