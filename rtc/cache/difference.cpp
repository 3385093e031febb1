#include "rtc/cache/difference.hpp"

#include "src/support/text.hpp"

#include <map>

namespace kiln::rtc::cache {
namespace {

/// Whether showing it would help: it is short, and no digest.
bool is_readable(std::string_view value) {
  const bool digest = value.size() == 32 && value.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return !digest && value.size() <= 120 && value.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos;
}

std::string shown(std::string_view value) { return value.empty() ? "empty" : std::string(value); }

/// Of launch settings, only those that differ.
std::string contrast(std::string_view value, std::string_view old) {
  const std::vector<std::string_view> items = split(value, ',');
  const std::vector<std::string_view> old_items = split(old, ',');
  if (!value.starts_with("threads ") || items.size() != old_items.size()) return shown(value) + ", not " + shown(old);
  std::vector<std::string> changed;
  for (std::size_t at = 0; at < items.size(); ++at)
    if (items[at] != old_items[at]) changed.push_back(shown(trim(items[at])) + ", not " + shown(trim(old_items[at])));
  return join(changed, " and ");
}

} // namespace

std::vector<std::string> differences(const std::vector<KeyField>& wanted, const std::vector<KeyField>& stored) {
  std::multimap<std::string_view, std::string_view> unmatched;
  for (const KeyField& field : stored) unmatched.emplace(field.name, field.value);

  std::vector<std::string> phrases;
  for (const auto& [name, value] : wanted) {
    const auto old = unmatched.lower_bound(name);
    if (old == unmatched.end() || old->first != name) {
      phrases.push_back(name + " is new");
      continue;
    }
    if (old->second != value)
      phrases.push_back(is_readable(value) && is_readable(old->second) ? name + " is " + contrast(value, old->second)
                                                                       : name + " differs");
    unmatched.erase(old);
  }
  for (const auto& [name, value] : unmatched) phrases.push_back(std::string(name) + " is no longer used");
  return phrases;
}

} // namespace kiln::rtc::cache
