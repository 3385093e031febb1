#include "tools/import/csv.hpp"

#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::csv {

Record split_record(std::string_view line, int number, char separator) {
  Record record;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    while (at < line.size() && line[at] == ' ') ++at;
    Field field{.line = number, .column = static_cast<int>(at) + 1};
    field.unclosed = line.substr(at).starts_with('"');
    for (at += field.unclosed ? 1 : 0; at < line.size() && (field.unclosed || line[at] != separator); ++at) {
      if (!field.unclosed || line[at] != '"')
        field.text += line[at];
      else if (line.substr(at + 1).starts_with('"'))
        field.text += line[++at];
      else
        field.unclosed = false;
    }
    field.text = std::string(trim(replace_all(std::move(field.text), "\u00A0", " ")));
    record.push_back(std::move(field));
  }
  return record;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

} // namespace kiln::csv
