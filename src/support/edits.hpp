#pragma once

#include <string>
#include <vector>

namespace kiln {

struct Edit {
  std::size_t begin;
  std::size_t end;
  std::string text;
};

/// For `part`, which is a view into `whole`.
[[nodiscard]] inline Edit replacing(std::string_view whole, std::string_view part, std::string text) {
  const auto begin = static_cast<std::size_t>(part.data() - whole.data());
  return {begin, begin + part.size(), std::move(text)};
}

/// The line feeds of what is replaced stay. An edit that overlaps an earlier one is dropped.
[[nodiscard]] std::string apply_edits(std::string_view text, const std::vector<Edit>& edits);

} // namespace kiln
