#pragma once

#include <kiln/export.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace kiln {

/// A parameter's value. A string is an enumerator or a type name, or on its way in an expression.
class KILN_API Value {
public:
  using Data = std::variant<bool, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double, std::string,
                            std::vector<std::int32_t>, std::vector<std::uint32_t>, std::vector<std::int64_t>,
                            std::vector<std::uint64_t>, std::vector<float>, std::vector<double>>;

  Value() = default;
  template <class T>
    requires std::constructible_from<Data, T>
  Value(T value) : data_(std::move(value)) {}
  Value(long long value) : data_(static_cast<std::int64_t>(value)) {}
  Value(unsigned long long value) : data_(static_cast<std::uint64_t>(value)) {}
  Value(std::string_view text) : data_(std::string(text)) {}

  [[nodiscard]] const Data& data() const noexcept { return data_; }

  /// The value as a T. Throws InputError unless a T holds it exactly.
  template <class T> [[nodiscard]] T as() const {
    using Stored = std::decay_t<decltype(std::get<0>(prototype<T>()))>;
    return std::get<Stored>(converted_like(Stored{}).data_);
  }

  /// As in a JSON file but without quotes, in any locale, with the digits that give the same bits back.
  [[nodiscard]] std::string text() const;

  /// The same type and the same bits.
  [[nodiscard]] bool operator==(const Value& other) const noexcept;

private:
  template <class T> static auto prototype() {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return std::variant<std::conditional_t<std::is_integral_v<T> && sizeof(T) == sizeof(Wide), Wide, T>>{};
  }
  [[nodiscard]] Value converted_like(const Value& example) const;

  Data data_;
};

} // namespace kiln
