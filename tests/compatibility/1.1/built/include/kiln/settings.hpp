#pragma once

#include <kiln/program.hpp>
#include <kiln/value.hpp>

#include <cstdint>
#include <optional>

namespace kiln {

namespace detail {
struct SettingsData;
}

/// Who set a value.
struct KILN_API Origin {
  Location where{};         ///< Empty unless a file did.
  std::string layer{};      ///< Without a file: "--set", "set()", "built-in default".
  std::string selector{};   ///< The `targets` section, if any.
  std::string expression{}; ///< What the value was computed from, if anything.

  /// Starts with FILE:LINE for a file.
  [[nodiscard]] std::string text() const;
};

/// One parameter as resolved for a target.
struct Parameter {
  std::string name{};   ///< `unroll`, `find.threads`, `find.items`.
  std::string kernel{}; ///< Empty for a program-wide one.
  std::string type{};   ///< As the defaults file spells types.
  std::string doc{};
  /// Empty if it is not set, or needs `sm_count`. For `threads` or `items_per_thread` of several extents, their list.
  std::optional<Value> value{};
  Origin origin{};
  bool tune = false;
  bool fixed = false;
  std::vector<Value> values{}; ///< The listed choices; one that needs `sm_count` is its expression.
  std::optional<Value> min{};
  std::optional<Value> max{};
  std::int64_t step = 0; ///< 0 if there is none.
};

/// A program's values for one target. Copies are cheap and independent; const calls are thread-safe.
///
/// A change that throws InputError leaves the settings as they were. Asserts and hardware limits relate
/// several values, so they are checked after the last change: by `check()` and by every compile.
class KILN_API Settings {
public:
  Settings(Program program, Target target);

  Settings& apply_file(const std::filesystem::path& overrides);
  /// `name` stands for the text in errors and origins.
  Settings& apply_text(std::string_view json, std::string_view name = "<overrides>");
  Settings& set(std::string_view name, const Value& value);
  /// `NAME=VALUE`, as the `--set` flag takes it.
  Settings& apply_assignment(std::string_view assignment);

  /// Throws InputError for a violated assert, a computed value out of range or an impossible bound.
  void check() const;

  template <class T> [[nodiscard]] T value(std::string_view name) const { return value(name).as<T>(); }
  /// As a kernel reads it: `threads` is the product of its extents. It works while an assert is violated.
  [[nodiscard]] Value value(std::string_view name) const;
  [[nodiscard]] Parameter parameter(std::string_view name) const;
  [[nodiscard]] std::vector<Parameter> parameters() const;
  /// What deserves a word in the layers so far. A compile passes these to its notice handler.
  [[nodiscard]] std::vector<Diagnostic> notices() const;

  /// The same layers, resolved for another target.
  [[nodiscard]] Settings for_target(Target target) const;
  [[nodiscard]] const Program& program() const noexcept;
  [[nodiscard]] const Target& target() const noexcept;

private:
  friend struct detail::Access;
  std::shared_ptr<const detail::SettingsData> impl_;
};

} // namespace kiln
