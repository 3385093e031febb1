#include "tools/bench/matrix/lines.hpp"

#include "src/json/encoding.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace kiln::bench {
namespace {

constexpr int largest_int = std::numeric_limits<int>::max();

/// The length of the blank at the start of `text`: ASCII, DOS's end mark, or a no-break space from a web page.
std::size_t blank_length(std::string_view text) {
  const char c = text.front();
  if (c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\x1a') return 1;
  return c == '\xc2' && text.starts_with("\xc2\xa0") ? 2 : 0;
}

template <class Number> std::errc parse_whole_word(std::string_view word, Number& number) {
  if (word.size() > 1 && word[0] == '+' && word[1] != '-') word.remove_prefix(1);
  const char* end = std::to_address(word.end());
  const auto result = std::from_chars(std::to_address(word.begin()), end, number);
  return result.ptr == end ? result.ec : std::errc::invalid_argument;
}

} // namespace

bool Lines::next() {
  while (!rest_.empty()) {
    const auto* stop = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
    line_ = {rest_.begin(), stop};
    rest_.remove_prefix(line_.size());
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    number_ += number_ < largest_int ? 1 : 0;
    at_ = 0;
    if (!at_line_end()) return true;
  }
  column_ = 0;
  return false;
}

bool Lines::next_data() {
  while (next()) {
    line_ = line_.substr(0, line_.find('%'));
    if (!at_line_end()) return true;
  }
  return false;
}

bool Lines::at_line_end() {
  while (at_ < line_.size() && blank_length(line_.substr(at_)) > 0) at_ += blank_length(line_.substr(at_));
  return at_ == line_.size();
}

std::string_view Lines::word(std::string_view what) {
  const bool missing = at_line_end();
  const std::size_t start = at_;
  column_ = static_cast<int>(std::min<std::size_t>(start + 1, largest_int));
  if (missing) fail(fmt::format("the line ends where {} is due", what));
  while (at_ < line_.size() && blank_length(line_.substr(at_)) == 0) ++at_;
  return line_.substr(start, at_ - start);
}

std::int64_t Lines::count(std::string_view what) {
  const std::string_view text = word(what);
  std::int64_t number = 0;
  const std::errc error = parse_whole_word(text, number);
  if (error == std::errc::result_out_of_range) fail(fmt::format("{} is too large: {}", what, quote(text)));
  if (error != std::errc{} || number < 0) fail(fmt::format("{} must be a whole number, not {}", what, quote(text)));
  return number;
}

double Lines::real(std::string_view what) {
  const std::string_view text = word(what);
  double number = 0;
  if (parse_whole_word(text, number) == std::errc{} && std::isfinite(number)) return number;

  // The wider type lets a number that is too small for a double round to zero.
  long double wide = 0;
  const std::errc error = parse_whole_word(replace_all(lower_case(text), "d", "e"), wide);
  if (error == std::errc::invalid_argument)
    fail(fmt::format("{} must be a number, not {}{}", what, quote(text),
                     text.find(',') == std::string_view::npos ? "" : "; write a decimal point, and no commas"));
  if (error != std::errc{} || !(std::abs(wide) <= std::numeric_limits<double>::max()))
    fail(fmt::format("{} must be a finite double, not {}", what, quote(text)));
  return static_cast<double>(wide);
}

void Lines::end(std::string_view form) {
  if (!at_line_end()) fail(fmt::format("unexpected {}: {}", quote(word("")), form));
}

void Lines::fail_at(int line, int column, const std::string& message) const {
  throw InputError(Diagnostic{.where = {file_, line, column}, .message = message});
}

} // namespace kiln::bench
