#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// In one compile command, with its files of flags.
inline constexpr std::size_t most_words = 1'000'000;

struct CommandLine {
  std::vector<std::string> words{}; ///< It stops one past `most_words`.
  bool has_open_quote = false;
};

/// As the specification of compile_commands.json says: quotes and backslashes are special, and nothing is expanded.
[[nodiscard]] CommandLine split_command(std::string_view line);

} // namespace kiln
