#include "src/support/number_text.hpp"

#include "src/support/text.hpp"

#include <algorithm>

namespace kiln {

std::optional<NumberText> NumberText::parse(std::string_view text) {
  const auto take = [&](std::size_t count) {
    const std::string_view taken = text.substr(0, count);
    text.remove_prefix(count);
    return taken;
  };
  const auto take_one_of = [&](std::string_view any) {
    return take(!text.empty() && has(any, text.substr(0, 1)) ? 1 : 0);
  };
  const auto take_digits = [&] { return take(std::ranges::find_if_not(text, is_digit) - text.begin()); };

  NumberText number;
  number.sign = take_one_of("+-");
  number.whole = take_digits();
  if (!take_one_of(".").empty()) number.fraction = take_digits();
  if (number.whole.empty() && number.fraction.value_or("").empty()) return std::nullopt;
  if (!take_one_of("eE").empty()) {
    number.exponent_sign = take_one_of("+-");
    number.exponent = take_digits();
    if (number.exponent.empty()) return std::nullopt;
  }
  return text.empty() ? std::optional(number) : std::nullopt;
}

bool NumberText::is_json() const {
  const bool has_leading_zero = whole.size() > 1 && whole.front() == '0';
  return sign != "+" && !whole.empty() && !has_leading_zero && !(fraction && fraction->empty());
}

} // namespace kiln
