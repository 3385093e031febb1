#pragma once

#include "src/params/model.hpp"

namespace kiln::params {

/// A term's value as a type, or nothing while it is not known.
using TermValue = std::function<std::optional<Value>(const Term&, Type)>;

/// Nothing if the term holds an expression that names a parameter.
[[nodiscard]] std::optional<Value> literal_value(const Term& term, Type type);

/// Follows each change of a declaration's `values`.
void index_values(Declaration& declaration, Role role);

struct Breach {
  std::string reason{};      ///< Follows "NAME = VALUE, but ".
  std::vector<Note> notes{}; ///< Where the rule stands.
};

/// How a value breaks its parameter's `min`, `max`, `step` or `values`. A rule that is not known yet holds.
/// A shape's value is a number or a list of extents, and its range is that of their product.
[[nodiscard]] std::optional<Breach> find_breach(const Slot& slot, const Value& value, const TermValue& value_of);

/// "NAME = VALUE", with a long array cut short.
[[nodiscard]] std::string equation(const std::string& key, const Value& value);

} // namespace kiln::params
