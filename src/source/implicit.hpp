#pragma once

#include <string_view>
#include <vector>

namespace kiln::source {

/// A name that nvcc or hipcc gives a source with no `#include`.
struct ImplicitName {
  std::string_view name;
  std::string_view header; ///< The built-in one that has it.
  bool is_macro = true;

  /// `implicit_header` takes it from <cmath>.
  [[nodiscard]] bool is_of_cmath() const { return !is_macro && (name.starts_with("is") || name == "fpclassify"); }
};

/// For those that no standard header has.
inline constexpr std::string_view implicit_header = "kiln/implicit.hpp";

/// Those that some code mentions, each once.
[[nodiscard]] std::vector<const ImplicitName*> implicit_names_in(std::string_view code);

} // namespace kiln::source
