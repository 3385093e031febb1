#pragma once

#include "src/source/tree.hpp"

namespace kiln::rtc {

struct Unit;

/// Finds where the preprocessor would go against a parameter in silence, as by reading its name in an `#if` as 0.
class Conditionals {
public:
  explicit Conditionals(const params::Resolved& resolved);

  /// Throws InputError, and gives the warnings.
  [[nodiscard]] std::vector<Diagnostic> check(const source::Tree& tree, const Unit& unit);

private:
  /// A test, or the definition of a macro, that names one of the program's parameters.
  struct Mention {
    const source::Directive* directive;
    std::string_view name;
  };

  /// Remembered, since many sources share a header.
  const std::vector<Mention>& mentions_in(const source::File& file);

  std::set<std::string_view> names_;
  std::map<const source::File*, std::vector<Mention>> mentions_;
};

} // namespace kiln::rtc
