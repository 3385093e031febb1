#pragma once

#include <optional>
#include <string>
#include <string_view>

// Whatever a file can put into the emitted source passes one of these. Each says what is wrong, or gives "".
namespace kiln::params {

[[nodiscard]] std::string identifier_fault(std::string_view name);
/// A function's qualified name, with template arguments.
[[nodiscard]] std::string entry_fault(std::string_view entry);
[[nodiscard]] std::string type_name_fault(std::string_view type);

/// With single spaces, so that two spellings of one type compare equal.
[[nodiscard]] std::string tidy_spaces(std::string_view text);

/// `reduce<float, 4>`, however the arguments are spaced.
[[nodiscard]] std::string instance_name(std::string_view name, std::string_view arguments);

/// `k<4>(float*)` names the overload of `k<4>` that has these parameters.
struct Entry {
  std::string_view name{};
  std::optional<std::string_view> parameters{};
};

[[nodiscard]] Entry split_entry(std::string_view entry);

} // namespace kiln::params
