#pragma once

#include <string>
#include <vector>

namespace kiln::rtc {

struct Edit {
  std::size_t begin;
  std::size_t end;
  std::string text;
};

/// The line feeds of what is replaced stay. An edit that overlaps an earlier one is dropped.
[[nodiscard]] std::string apply_edits(std::string_view text, const std::vector<Edit>& edits);

} // namespace kiln::rtc
