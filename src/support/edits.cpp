#include "src/support/edits.hpp"

#include <algorithm>
#include <map>

namespace kiln {

std::string apply_edits(std::string_view text, const std::vector<Edit>& edits) {
  std::multimap<std::pair<std::size_t, std::size_t>, const Edit*> in_order; // Of two for one place, the first wins.
  for (const Edit& edit : edits) in_order.emplace(std::pair(edit.begin, edit.end), &edit);
  std::string result;
  constexpr std::size_t usual_growth = 4096;
  result.reserve(text.size() + usual_growth);
  std::size_t at = 0;
  for (const auto& [place, each] : in_order) {
    const Edit& edit = *each;
    if (edit.begin < at) continue;
    const auto lines = std::ranges::count(text.substr(edit.begin, edit.end - edit.begin), '\n');
    result.append(text.substr(at, edit.begin - at)).append(edit.text).append(static_cast<std::size_t>(lines), '\n');
    at = edit.end;
  }
  return result.append(text.substr(at)).append("\n\n");
}

} // namespace kiln
