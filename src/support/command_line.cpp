#include "src/support/command_line.hpp"

#include "src/support/text.hpp"

namespace kiln {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// By the specification a `'` is text, but Ninja and Meson put words and values between them. `rest` follows it.
bool opens_single_quotes(std::string_view word, std::string_view rest) {
  if (word.empty() || word == "-I" || word == "-D") return true;
  const bool is_character = rest.starts_with('\\') || (rest.size() > 1 && rest[1] == '\'');
  return word.ends_with('=') && !is_character;
}

/// Takes the word that `rest` starts with.
std::string take_word(std::string_view& rest, bool& has_open_quote) {
  std::string word;
  char open = 0;
  bool has_single_quotes = false;
  while (!rest.empty() && (open != 0 || !is_blank(rest.front()))) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (open != 0 && c == open) {
      open = 0;
    } else if (c == '\\' && open != '\'' && !rest.empty()) {
      // Between double quotes a shell keeps the backslash of `\n`, and no tool writes one that it means to lose.
      if (open != 0 && !has("\"\\$`", rest.substr(0, 1))) word += c;
      word += rest.front();
      // CMake leaves the `$$` of make and Ninja in.
      rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
    } else if (open == 0 && (c == '"' || (c == '\'' && (has_single_quotes || opens_single_quotes(word, rest))))) {
      open = c;
      has_single_quotes |= c == '\'';
    } else {
      word += c;
    }
  }
  has_open_quote = open != 0;
  return word;
}

} // namespace

CommandLine split_command(std::string_view line) {
  CommandLine command;
  while (!line.empty() && command.words.size() <= most_words) {
    if (is_blank(line.front()) || line.starts_with("\\\n"))
      line.remove_prefix(1);
    else
      command.words.push_back(take_word(line, command.has_open_quote));
  }
  return command;
}

} // namespace kiln
