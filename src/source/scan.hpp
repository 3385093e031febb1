#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace kiln::source {

/// `"name"` or `<name>`.
struct HeaderName {
  std::string name{};
  bool quoted = false;
  bool next = false; ///< For `#include_next`: the search starts past the file that has it.

  [[nodiscard]] std::string spelled() const { return quoted ? '"' + name + '"' : '<' + name + '>'; }
  /// The one that `text` starts with.
  [[nodiscard]] static std::optional<HeaderName> parse(std::string_view text);
};

struct Directive {
  std::size_t begin = 0; ///< At its `#`.
  std::size_t end = 0;   ///< At its line feed.
  std::string keyword{};
  std::string rest{}; ///< After the keyword, on one line and without comments.
  /// What an `#include` names, or what `__has_include` or a macro around it is asked about.
  std::vector<HeaderName> headers{};
  /// The macros that stand for such a name: the offset and length of each in `rest`.
  std::vector<std::pair<std::size_t, std::size_t>> header_macros{};

  /// The macro that it defines, undefines, or includes.
  [[nodiscard]] std::string_view macro() const;
  [[nodiscard]] bool includes() const { return keyword == "include" || keyword == "include_next"; }
  [[nodiscard]] bool opens_conditional() const { return keyword.starts_with("if"); }
  [[nodiscard]] bool tests() const { return opens_conditional() || keyword.starts_with("elif"); }
};

/// Names to look for, all in one pass over a file. It keeps the views.
class NameSet {
public:
  void add(std::string_view name, std::size_t id);
  /// The ids of those in `code`, each once.
  [[nodiscard]] std::vector<std::size_t> find_in(std::string_view code) const;

private:
  std::unordered_map<std::string_view, std::size_t> ids_;
  std::array<std::uint64_t, 256> lengths_{}; ///< By first character: a bit for each length, modulo 64.
};

/// What can be known of a C++ file without preprocessing it. Every branch of an `#if` counts.
/// It runs on each warm start, so it looks only at what opens a comment, a literal or a directive.
class Scan {
public:
  /// `text` must outlive it.
  explicit Scan(std::string_view text);

  /// The text with comments and the insides of literals turned to spaces; offsets are the same.
  [[nodiscard]] std::string_view code() const { return blanked_.empty() ? text_ : blanked_; }
  [[nodiscard]] const std::vector<Directive>& directives() const { return directives_; }
  /// The offset of each `#include` that starts a line inside a comment.
  [[nodiscard]] const std::vector<std::size_t>& commented_includes() const { return commented_; }
  [[nodiscard]] bool names(std::string_view identifier) const { return find(identifier) != std::string_view::npos; }
  /// The offset of its next use, or npos.
  [[nodiscard]] std::size_t find(std::string_view identifier, std::size_t from = 0) const;
  [[nodiscard]] int line_at(std::size_t offset) const;
  /// Whether an `#if` other than an include guard encloses the offset.
  [[nodiscard]] bool is_conditional(std::size_t offset) const;

private:
  void blank(std::size_t begin, std::size_t end);
  std::size_t skip_comment(std::size_t at);
  std::size_t skip_literal(std::size_t at);
  [[nodiscard]] Directive directive_at(std::size_t begin) const;

  std::string_view text_;
  std::string blanked_;
  std::vector<Directive> directives_;
  std::vector<std::size_t> commented_;
};

} // namespace kiln::source
