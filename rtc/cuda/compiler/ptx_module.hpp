#pragma once

#include <string_view>
#include <vector>

namespace kiln::rtc::cuda {

using Statement = std::vector<std::string_view>;

/// What stands at the top level of PTX: a variable, or a function with its instructions.
struct Declaration {
  Statement head{};
  std::vector<Statement> body{};
  bool has_body = false;
  std::string_view file{}; ///< The number in its first `.loc`.

  [[nodiscard]] bool has(std::string_view word) const;
  /// Its first word that is no directive and no number, outside parentheses.
  [[nodiscard]] std::string_view name() const;
};

[[nodiscard]] std::vector<Declaration> declarations_in(std::string_view ptx);

} // namespace kiln::rtc::cuda
