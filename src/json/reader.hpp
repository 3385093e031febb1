#pragma once

#include <kiln/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// JSON with comments and trailing commas. It keeps what a general library drops: where everything
// stands, the order of keys and the digits of numbers.
namespace kiln::json {

inline constexpr int deepest_nesting = 64;
inline constexpr std::size_t most_values = 1'000'000;
inline constexpr std::size_t longest_string = 100'000;
/// In all strings but keys. They are what expressions are made of, and cost the most to read.
inline constexpr std::size_t most_string_bytes = 2'000'000;

enum class Kind { null, boolean, number, string, array, object };

struct Position {
  std::uint32_t offset = 0; ///< In bytes of the text given to `parse`.
  int line = 0;
  int column = 0; ///< In characters.

  [[nodiscard]] Location in(const std::string& file) const { return {file, line, column}; }
};

struct Node {
  Kind kind = Kind::null;
  std::string text{}; ///< A string's content; a number, `true`, `false` or `null` as written.
  Position begin{};
  std::uint32_t end = 0; ///< The offset just past the value.
  std::string key{};     ///< For a member of an object.
  Position key_begin{};  ///< Of the key's opening quote.
  std::vector<Node> children{};

  /// An object's member, or null.
  [[nodiscard]] const Node* find(std::string_view name) const;
  /// For messages: "the number 3", "an object".
  [[nodiscard]] std::string describe() const;
};

/// `text` is UTF-8, as `decode_text` gives it. Throws InputError, naming `file`; a duplicate key is an error.
[[nodiscard]] Node parse(std::string_view text, const std::string& file);

} // namespace kiln::json
