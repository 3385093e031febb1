#pragma once

#include <functional>
#include <vector>

namespace kiln {

/// What `function`, which may be a pointer to a member, gives for each item. C++20 has no `std::ranges::to`.
template <class Items, class Function> [[nodiscard]] auto transformed(const Items& items, const Function& function) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(function, *items.begin()))>> all;
  all.reserve(items.size());
  for (const auto& item : items) all.push_back(std::invoke(function, item));
  return all;
}

} // namespace kiln
