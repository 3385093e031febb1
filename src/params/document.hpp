#pragma once

#include "src/json/reader.hpp"

#include <optional>
#include <span>

namespace kiln::params {

using Keys = std::span<const std::string_view>;

/// A parsed file, with the checks that both formats make of their nodes. Each throws InputError.
class Document {
public:
  /// For nodes that come from no file.
  Document() = default;
  /// Takes the file's bytes, which must hold an object in a format that this kiln reads.
  Document(std::string_view bytes, std::string file);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const json::Node& root() const { return root_; }
  [[nodiscard]] Location at(const json::Node& node) const { return node.begin.in(file_); }
  [[nodiscard]] Location at_key(const json::Node& node) const { return node.key_begin.in(file_); }

  // `key` names the node in the error; by default its own key does.
  [[nodiscard]] const std::vector<json::Node>& members(const json::Node& node, std::string_view key = {}) const;
  [[nodiscard]] const std::string& string(const json::Node& node, std::string_view key = {}) const;
  [[nodiscard]] bool boolean(const json::Node& node) const;
  /// A list's elements. A lone string counts as a list of one.
  [[nodiscard]] std::span<const json::Node> list(const json::Node& node, std::size_t most = 1000) const;
  [[nodiscard]] std::vector<std::string> strings(const json::Node& node) const;

  /// Refuses `count` of `what`, "kernels", if they are too many.
  void limit(const json::Node& node, std::size_t count, std::size_t most, std::string_view what) const;
  /// `owner` ends the message: "unknown key 'x' in OWNER".
  void allow_only(const json::Node& object, Keys keys, std::string_view owner) const;
  [[noreturn]] void wrong_kind(const json::Node& node, std::string_view key, std::string_view wanted) const;

private:
  void check_format() const;

  std::string file_;
  std::string text_;
  json::Node root_;
};

/// A JSON bool, or a string that spells one in any letter case.
[[nodiscard]] std::optional<bool> bool_in(const json::Node& node);

} // namespace kiln::params
