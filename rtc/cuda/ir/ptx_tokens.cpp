#include "rtc/cuda/ir/ptx_tokens.hpp"

#include "src/support/text.hpp"

#include <algorithm>
#include <utility>

namespace kiln::rtc::cuda {

std::string_view PtxTokens::take() {
  skip_blanks_and_comments();
  const std::string_view token = rest_.substr(0, token_length());
  rest_.remove_prefix(token.size());
  return std::exchange(next_, token);
}

std::vector<std::string_view> PtxTokens::take_line() {
  std::vector<std::string_view> words;
  for (const int first = line_; line_ == first && !next_.empty();) words.push_back(take());
  return words;
}

void PtxTokens::skip_blanks_and_comments() {
  while (!rest_.empty()) {
    std::size_t length = 1;
    if (rest_[0] == '/' && rest_.starts_with("//"))
      length = rest_.find('\n');
    else if (rest_[0] == '/' && rest_.starts_with("/*"))
      length = std::min(rest_.find("*/", 2), rest_.size()) + 2;
    else if (static_cast<unsigned char>(rest_[0]) > ' ')
      return;
    const std::string_view skipped = rest_.substr(0, length);
    for (const char c : skipped) line_ += c == '\n' ? 1 : 0;
    rest_.remove_prefix(skipped.size());
  }
}

std::size_t PtxTokens::token_length() const {
  std::size_t at = 0;
  if (rest_.starts_with('"')) {
    for (at = 1; at < rest_.size() && rest_[at] != '"' && rest_[at] != '\n';) at += rest_[at] == '\\' ? 2 : 1;
    return at + 1;
  }
  while (at < rest_.size()) {
    const char c = rest_[at];
    if (continues_identifier(c) || c == '.' || c == '%' || c == '$')
      ++at;
    else if (c == ':' && rest_.substr(at, 2) == "::")
      at += 2;
    else
      break;
  }
  return std::max<std::size_t>(at, 1);
}

} // namespace kiln::rtc::cuda
