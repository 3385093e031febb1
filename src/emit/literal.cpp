#include "src/emit/literal.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

namespace kiln::emit {
namespace {

template <class T> struct Spelling;
#define KILN_SPELLING(T, type_name, literal_suffix)                                                                    \
  template <> struct Spelling<T> {                                                                                     \
    static constexpr std::string_view type = type_name;                                                                \
    static constexpr std::string_view suffix = literal_suffix;                                                         \
  }
KILN_SPELLING(bool, "bool", "");
KILN_SPELLING(std::string, "", "");
KILN_SPELLING(std::int32_t, "int", "");
KILN_SPELLING(std::uint32_t, "unsigned", "U");
KILN_SPELLING(std::int64_t, "long long", "LL");
KILN_SPELLING(std::uint64_t, "unsigned long long", "ULL");
KILN_SPELLING(float, "float", "f");
KILN_SPELLING(double, "double", "");
#undef KILN_SPELLING
template <class T> struct Spelling<std::vector<T>> : Spelling<T> {};

std::string spell(bool value, Standard /*standard*/) { return value ? "true" : "false"; }
std::string spell(const std::string& text, Standard /*standard*/) { return text; }

template <std::integral T> std::string spell(T value, Standard standard) {
  // The most negative value is no literal: its digits alone overflow.
  if (std::is_signed_v<T> && value == std::numeric_limits<T>::min())
    return "(" + spell(T{value + 1}, standard) + " - 1)";
  return std::to_string(value) + std::string(Spelling<T>::suffix);
}

/// With so many digits that a compiler may round twice.
template <std::floating_point T> std::string in_decimal(T value) {
  const std::string_view sign = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return fmt::format("{}__builtin_huge_val{}()", sign, Spelling<T>::suffix);
  if (std::isnan(value)) return fmt::format("{}__builtin_nan{}(\"\")", sign, Spelling<T>::suffix);
  return fmt::format("{:.{}e}{}", value, std::numeric_limits<T>::max_digits10, Spelling<T>::suffix);
}

template <std::floating_point T> std::string spell(T value, Standard standard) {
  if (standard == Standard::cpp14) return in_decimal(value);
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  // Hexadecimal leaves nothing to a compiler's rounding. The rest have no literal, or one that draws a warning.
  if (std::isnormal(value) || value == 0) {
    std::array<char, 32> digits{}; // Not by fmt, whose hexadecimal has the locale's decimal point.
    char* end = std::to_chars(digits.begin(), digits.end(), std::abs(double{value}), std::chars_format::hex).ptr;
    return fmt::format("{}0x{}{} /* {} */", std::signbit(value) ? "-" : "", std::string_view(digits.data(), end),
                       Spelling<T>::suffix, value);
  }
  return fmt::format("__builtin_bit_cast({}, {:#x}{}) /* {} */", Spelling<T>::type, std::bit_cast<Bits>(value),
                     Spelling<Bits>::suffix, value);
}

template <class T> std::string spell(const std::vector<T>& values, Standard standard) {
  std::string text = "{";
  for (const T& value : values) text += (text.size() == 1 ? "" : ", ") + spell(value, standard);
  return text + "}";
}

} // namespace

std::string literal(const Value& value, Standard standard) {
  return std::visit([&](const auto& held) { return spell(held, standard); }, value.data());
}

std::string_view element_type(const Value& value) {
  return std::visit([]<class T>(const T&) { return Spelling<T>::type; }, value.data());
}

} // namespace kiln::emit
