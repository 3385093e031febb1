#include "src/params/resolved.hpp"
#include "src/params/types.hpp"
#include "src/support/floating_point.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace kiln {
namespace {

template <class T> std::string number_text(T number) {
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(number)) return "nan";
    // Read back without a point, it would be an integer.
    if (std::isfinite(number) && text.find_first_of(".e") == std::string::npos) text += ".0";
  }
  return text;
}

template <class Spell> std::string list_text(const Value& array, const Spell& spell) {
  return "[" + join(transformed(params::elements_of(array), spell), ", ") + "]";
}

template <class T> std::span<const std::byte> bytes_of(const T& data) {
  if constexpr (std::is_arithmetic_v<T>)
    return std::as_bytes(std::span(&data, 1));
  else
    return std::as_bytes(std::span(data));
}

} // namespace

std::string Value::text() const {
  std::optional<FloatingPointScope> exact;
  if (params::is_floating(params::type_of(*this))) exact.emplace();
  return std::visit(
      [&]<class T>(const T& data) -> std::string {
        if constexpr (std::is_same_v<T, bool>)
          return data ? "true" : "false";
        else if constexpr (std::is_same_v<T, std::string>)
          return data;
        else if constexpr (std::is_arithmetic_v<T>)
          return number_text(data);
        else
          return list_text(*this, &Value::text);
      },
      data_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): std::visit throws only for a variant with no value.
bool Value::operator==(const Value& other) const noexcept {
  const auto bytes = [](const auto& data) { return bytes_of(data); };
  if (data_.index() != other.data_.index()) return false;
  return data_.valueless_by_exception() || std::ranges::equal(std::visit(bytes, data_), std::visit(bytes, other.data_));
}

Value Value::converted_like(const Value& example) const {
  const params::Type type = params::type_of(example);
  const FloatingPointScope exact;
  if (std::optional<Value> converted = params::convert(*this, type)) return std::move(*converted);
  throw InputError("the value " + text() + " is not exactly " +
                   (params::is_choice(type) ? "a string" : params::with_article(type)));
}

std::string params::json_text(const Value& value) {
  const Type type = type_of(value);
  if (is_array(type)) return list_text(value, json_text);
  const bool is_string = is_choice(type) || (is_floating(type) && !std::isfinite(number_of(value)));
  // Names, types and expressions hold no character that JSON would escape.
  return is_string ? '"' + value.text() + '"' : value.text();
}

} // namespace kiln
