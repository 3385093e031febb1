#include "src/params/types.hpp"

#include "src/support/lists.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace kiln::params {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "a long double must hold every 64-bit integer");

constexpr auto spellings =
    std::to_array<std::string_view>({"bool", "int", "uint", "int64", "uint64", "float", "double", "type", "int[]",
                                     "uint[]", "int64[]", "uint64[]", "float[]", "double[]", "enum"});

template <class T> constexpr bool is_vector = false;
template <class T> constexpr bool is_vector<std::vector<T>> = true;

/// Calls `action` with a zero of a numeric type.
template <class Action> auto with_zero_of(Type type, const Action& action) {
  switch (type) {
  case Type::i32: return action(std::int32_t{});
  case Type::u32: return action(std::uint32_t{});
  case Type::i64: return action(std::int64_t{});
  case Type::u64: return action(std::uint64_t{});
  case Type::f32: return action(float{});
  default: return action(double{});
  }
}

template <class T> std::optional<Value> number_as(long double number, Rounding rounding) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto rounded = static_cast<T>(number);
    if (std::isfinite(number) && (std::isinf(rounded) || (rounding == Rounding::none && rounded != number))) return {};
    return rounded;
  } else {
    const bool fits = number >= std::numeric_limits<T>::min() && number <= std::numeric_limits<T>::max();
    if (!fits || static_cast<T>(number) != number) return {};
    return static_cast<T>(number);
  }
}

} // namespace

std::string_view spelling_of(Type type) { return spellings.at(static_cast<std::size_t>(type)); }

std::optional<Type> type_named(std::string_view spelling) {
  const auto* found = std::ranges::find(spellings, spelling);
  if (found == spellings.end()) return std::nullopt;
  return static_cast<Type>(found - spellings.begin());
}

std::vector<std::string> type_spellings() { return {spellings.begin(), spellings.end()}; }

std::string with_article(Type type) {
  const std::string spelling(spelling_of(type));
  return (spelling[0] == 'i' || spelling[0] == 'e' ? "an " : "a ") + spelling;
}

std::optional<Value> convert(const Value& value, Type type, Rounding rounding) {
  const Type from = type_of(value);
  if (from == (is_choice(type) ? Type::type_name : type)) return value;
  if (is_choice(from) || is_choice(type) || is_array(from) != is_array(type)) return std::nullopt;
  if (type == Type::boolean) return is_integer(from) ? number_as<bool>(number_of(value), rounding) : std::nullopt;
  if (!is_array(type)) return with_zero_of(type, [&]<class T>(T) { return number_as<T>(number_of(value), rounding); });

  std::vector<Value> elements = elements_of(value);
  for (Value& element : elements) {
    const std::optional<Value> converted = convert(element, element_of(type), rounding);
    if (!converted) return std::nullopt;
    element = *converted;
  }
  return array_of(elements, type);
}

std::vector<Value> elements_of(const Value& value) {
  return std::visit(
      [&]<class T>(const T& data) {
        if constexpr (is_vector<T>)
          return std::vector<Value>(data.begin(), data.end());
        else
          return std::vector<Value>{value};
      },
      value.data());
}

Value array_of(const std::vector<Value>& elements, Type type) {
  return with_zero_of(element_of(type), [&]<class T>(T) {
    return Value(transformed(elements, [](const Value& element) { return std::get<T>(element.data()); }));
  });
}

long double number_of(const Value& value) {
  return std::visit(
      []<class T>(const T& data) -> long double {
        if constexpr (std::is_arithmetic_v<T>)
          return data;
        else
          return std::numeric_limits<long double>::quiet_NaN();
      },
      value.data());
}

} // namespace kiln::params
