#include "rtc/compile/edits.hpp"

#include <algorithm>

namespace kiln::rtc {

std::string apply_edits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
  std::string result;
  std::size_t at = 0;
  for (const Edit& edit : edits) {
    if (edit.begin < at) continue;
    const auto lines = std::ranges::count(text.substr(edit.begin, edit.end - edit.begin), '\n');
    result.append(text.substr(at, edit.begin - at)).append(edit.text).append(static_cast<std::size_t>(lines), '\n');
    at = edit.end;
  }
  return result.append(text.substr(at)).append("\n\n");
}

} // namespace kiln::rtc
