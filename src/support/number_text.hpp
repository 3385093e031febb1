#pragma once

#include <optional>
#include <string_view>

namespace kiln {

/// The parts of a decimal number as it is written: `-12.50e+3`.
struct NumberText {
  std::string_view sign{}; ///< "+", "-" or empty.
  std::string_view whole{};
  std::optional<std::string_view> fraction{}; ///< The digits after the point, if there is a point.
  std::string_view exponent_sign{};
  std::string_view exponent{}; ///< Its digits; empty if there is none.

  /// Nothing unless the text is a sign, digits, a fraction and an exponent, all but some digits optional.
  [[nodiscard]] static std::optional<NumberText> parse(std::string_view text);

  /// JSON has no plus in front, no leading zero, and digits on both sides of a point.
  [[nodiscard]] bool is_json() const;
};

} // namespace kiln
