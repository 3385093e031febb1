#pragma once

#include <kiln/settings.hpp>

#include <algorithm>
#include <array>

namespace kiln::bench {

struct ElementType {
  int bytes;
  std::string_view name; ///< In params/memory.json.
};

inline constexpr std::array<ElementType, 4> element_types{
    {{1, "unsigned char"}, {4, "unsigned int"}, {8, "unsigned long long"}, {16, "uint4"}}};

inline int element_bytes(const Settings& settings) {
  const std::string name = settings.value("element").text();
  const auto* type = std::ranges::find(element_types, name, &ElementType::name);
  if (type == element_types.end()) throw InputError("the benchmark does not know the size of '" + name + "'");
  return type->bytes;
}

} // namespace kiln::bench
