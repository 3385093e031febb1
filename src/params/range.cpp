#include "src/params/range.hpp"

#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kiln::params {
namespace {

Breach breach_of(const Term& rule, std::string reason) {
  Breach breach{.reason = std::move(reason)};
  if (rule.where.line != 0) breach.notes.push_back({rule.where, "the rule is here"});
  return breach;
}

std::string shown(const Term& rule, const Value& value) {
  return value.text() + (rule.expression ? " (" + rule.expression->text + ")" : "");
}

std::optional<Breach> bounds_breach(const Declaration& declaration, const std::vector<long double>& numbers,
                                    const TermValue& value_of) {
  const auto known = [&](const std::optional<Term>& rule) {
    return rule ? value_of(*rule, element_of(declaration.type)) : std::nullopt;
  };
  const std::optional<Value> min = known(declaration.min);
  const std::optional<Value> max = known(declaration.max);
  const std::optional<Value> step = min || !declaration.min ? known(declaration.step) : std::nullopt;
  if (step && number_of(*step) < 1)
    return breach_of(*declaration.step, "its step of " + shown(*declaration.step, *step) + " is not positive");

  for (const long double number : numbers) {
    if (min && !(number >= number_of(*min)))
      return breach_of(*declaration.min, "its minimum is " + shown(*declaration.min, *min));
    if (max && !(number <= number_of(*max)))
      return breach_of(*declaration.max, "its maximum is " + shown(*declaration.max, *max));
    if (step && std::fmod(number - (min ? number_of(*min) : 0), number_of(*step)) != 0)
      return breach_of(*declaration.step,
                       "it goes in steps of " + shown(*declaration.step, *step) + " from " + (min ? min->text() : "0"));
  }
  return std::nullopt;
}

std::vector<long double> numbers_in(const Value& value) { return transformed(elements_of(value), number_of); }

long double product_of(const Value& shape) {
  long double product = 1;
  for (const long double extent : numbers_in(shape)) product *= extent;
  return product;
}

/// Equal values have equal keys. A list of extents has all three.
std::string key_of(const Value& value, Role role) {
  if (!is_shape(role) || !is_array(type_of(value))) return value.text();
  auto extents = value.as<std::vector<int>>();
  extents.resize(3, 1);
  return Value(extents).text();
}

/// The keys of the listed values that admit this one: a number admits every shape of that size.
std::vector<std::string> admitting_keys(const Value& value, Role role) {
  if (!is_shape(role)) return {value.text()};
  std::vector<std::string> keys{key_of(array_of(elements_of(value), Type::i32_array), role)};
  if (const long double size = product_of(value); std::abs(size) <= std::numeric_limits<int>::max())
    keys.push_back(std::to_string(static_cast<int>(size)));
  return keys;
}

std::optional<Breach> values_breach(const Slot& slot, const Value& value, const TermValue& value_of) {
  constexpr std::size_t most_listed = 16;
  const Declaration& declaration = *slot.declaration;
  if (declaration.values.empty()) return std::nullopt;
  const std::vector<std::string> keys = admitting_keys(value, slot.role);
  for (const std::string& key : keys)
    if (declaration.literal_values.contains(key)) return std::nullopt;
  for (const std::size_t position : declaration.computed_values) {
    const std::optional<Value> choice = value_of(declaration.values[position], declaration.type);
    if (!choice || std::ranges::count(keys, key_of(*choice, slot.role)) != 0) return std::nullopt;
  }
  const std::vector<std::string> texts = transformed(declaration.values, [&](const Term& term) {
    return value_of(term, declaration.type).value_or(term.text()).text();
  });
  const std::string advice = is_choice(declaration.type) ? suggestion(value.text(), texts) : "";
  return breach_of(declaration.values.front(), "it must be one of " + abridge(texts, most_listed) + advice);
}

} // namespace

std::optional<Value> literal_value(const Term& term, Type type) {
  if (term.items.empty()) return term.literal;
  std::vector<Value> elements;
  for (const Term& item : term.items) {
    if (!item.literal) return std::nullopt;
    elements.push_back(*item.literal);
  }
  return array_of(elements, type);
}

void index_values(Declaration& declaration, Role role) {
  declaration.literal_values.clear();
  declaration.computed_values.clear();
  for (std::size_t position = 0; position < declaration.values.size(); ++position) {
    if (const std::optional<Value> value = literal_value(declaration.values[position], declaration.type))
      declaration.literal_values.emplace(key_of(*value, role), position);
    else
      declaration.computed_values.push_back(position);
  }
}

std::optional<Breach> find_breach(const Slot& slot, const Value& value, const TermValue& value_of) {
  const Declaration& declaration = *slot.declaration;
  const LaunchSetting* setting = info_of(slot.role).setting;
  if (setting != nullptr && setting->unset && number_of(value) == *setting->unset) return std::nullopt;
  if (slot.role < Role::warp_size && declaration.type == Type::i32) {
    const int least = setting != nullptr && setting->is_shape() ? 1 : 0;
    if (!is_array(type_of(value)) && number_of(value) < least)
      return Breach{.reason = "it must be at least " + std::to_string(least)};
    if (setting != nullptr && !setting->is_shape() && number_of(value) > setting->most)
      return Breach{.reason = "it must be at most " + std::to_string(setting->most)};
  }
  if (declaration.min_length && elements_of(value).size() < *declaration.min_length)
    return Breach{.reason = "it needs at least " + std::to_string(*declaration.min_length) + " elements"};
  if (declaration.min || declaration.max || declaration.step) {
    const auto numbers = is_shape(slot.role) ? std::vector{product_of(value)} : numbers_in(value);
    if (std::optional<Breach> breach = bounds_breach(declaration, numbers, value_of)) return breach;
  }
  return values_breach(slot, value, value_of);
}

std::string equation(const std::string& key, const Value& value) {
  constexpr std::size_t longest = 120;
  const std::string text = value.text();
  return key + " = " + (text.size() > longest ? text.substr(0, longest) + "..." : text);
}

} // namespace kiln::params
