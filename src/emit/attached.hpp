#pragma once

#include "src/params/resolved.hpp"

// The headers that an application's own sources get from the defaults that it holds. All are C++14.
namespace kiln::emit {

/// A value that such a source can compile in.
struct Baked {
  std::string key{};    ///< `find.threads.x`
  std::string kernel{}; ///< The struct that has it; empty if the namespace does.
  std::string name{};   ///< `threads_x`
  std::string text{};   ///< As a macro would have it; empty if it is not set.
  /// What the host's call gives: integers in decimal, the rest in hexadecimal after an `x`. A choice is its position.
  std::string numbers{};
  bool is_macro = false;
  bool is_bool = false;
};

/// `source` is the file that is being compiled. It decides which of several constants of one name is the macro.
[[nodiscard]] std::vector<Baked> baked_values(const Settings& settings, const std::string& source = {});

/// The header that precedes each source.
inline constexpr std::string_view prefix_header = "kiln_prefix.h";

/// <NAME/params.hpp> and the prefix, by name. Device code gets the values of its own target, and host code those of
/// `host`. `architectures` is nvcc's list of those that the application is built for. Throws InputError.
[[nodiscard]] std::map<std::string, std::string> attached_headers(const Settings& host,
                                                                  const std::vector<Settings>& devices,
                                                                  const std::string& source,
                                                                  const std::string& architectures);

/// A line `KEY NUMBER...` for each value. For one of `by_target`, a `?` follows the key.
[[nodiscard]] std::string value_table(const Settings& settings, const std::set<std::string>& by_target = {});

/// <NAME/value.hpp>
[[nodiscard]] std::string value_header(const Settings& defaults);

} // namespace kiln::emit
