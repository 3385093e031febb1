#pragma once

#include <string>
#include <vector>

namespace kiln::tuning {

/// The one that the text uses.
[[nodiscard]] std::string line_end_of(const std::string& text);

/// `text`, a JSON object with comments, with the member at `path` set to `literal` and every other byte kept.
/// Missing objects are made. The last key may be dotted, and is then found in its nested spelling too.
/// Throws InputError, naming `file`.
[[nodiscard]] std::string with_member(std::string text, const std::string& file, const std::vector<std::string>& path,
                                      const std::string& literal);

} // namespace kiln::tuning
