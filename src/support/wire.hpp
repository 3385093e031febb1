#pragma once

#include <kiln/error.hpp>

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

// Packs structs as bytes, for worker messages and stored binaries. It is read on every warm start, where
// a JSON library would cost more than the driver does. A struct takes part through
// `void fields(auto& io, Struct& s) { io(s.a, s.b); }` in its own namespace.
//
// A number is its bytes, and a text or a list is its length in eight bytes and then its content. Bundles are stored
// like this, so that never changes.
namespace kiln::wire {

static_assert(std::endian::native == std::endian::little);

class Writer {
public:
  template <class... T> void operator()(const T&... values) { (put(values), ...); }
  [[nodiscard]] std::string take() { return std::move(bytes_); }

private:
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(std::string_view text) {
    put(std::uint64_t{text.size()});
    bytes_ += text;
  }
  template <class T> void put(const std::vector<T>& items) {
    put(std::uint64_t{items.size()});
    for (const T& item : items) put(item);
  }
  template <class... T> void put(const std::variant<T...>& either) {
    put(std::uint64_t{either.index()});
    std::visit([this](const auto& held) { this->put(held); }, either);
  }
  template <class T> void put(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    else
      fields(*this, const_cast<T&>(value)); // One field list serves both directions.
  }

  std::string bytes_;
};

/// Throws Error where the bytes end early.
class Reader {
public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  template <class... T> void operator()(T&... values) { (get(values), ...); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

private:
  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw Error("the data ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::uint64_t count() {
    std::uint64_t n = 0;
    get(n);
    return n;
  }
  void get(bool& flag) { flag = take(1)[0] != 0; }
  void get(std::string& text) { text = take(count()); }
  void get(std::string_view& text) { text = take(count()); }
  template <class T> void get(std::vector<T>& items) {
    items.clear();
    for (std::uint64_t n = count(); n > 0; --n) get(items.emplace_back());
  }
  template <class... T> void get(std::variant<T...>& either) {
    const std::uint64_t index = count();
    std::uint64_t at = 0;
    if (!((at++ == index && (get(either.template emplace<T>()), true)) || ...))
      throw Error("the data is of no known kind");
  }
  template <class T> void get(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    else
      fields(*this, value);
  }

  std::string_view rest_;
};

template <class... T> [[nodiscard]] std::string pack(const T&... values) {
  Writer writer;
  writer(values...);
  return writer.take();
}

template <class T> [[nodiscard]] T unpack(std::string_view bytes) {
  T value{};
  Reader{bytes}(value);
  return value;
}

} // namespace kiln::wire
