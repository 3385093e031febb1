#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln::csv {

struct Field {
  std::string text{}; ///< Without its quotes and the spaces around it.
  int line = 0;
  int column = 0;
  bool unclosed = false; ///< Its quote ran to the end of the line.
};

using Record = std::vector<Field>;

/// One line's fields, as RFC 4180 quotes them. A field never spans lines, so a stray quote spoils only its own.
[[nodiscard]] Record split_record(std::string_view line, int number, char separator);

/// At LF, CRLF or CR.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

} // namespace kiln::csv
