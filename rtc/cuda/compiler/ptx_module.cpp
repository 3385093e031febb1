#include "rtc/cuda/compiler/ptx_module.hpp"

#include "rtc/cuda/compiler/ptx_tokens.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <array>

namespace kiln::rtc::cuda {
namespace {

/// These end with their line, not with a semicolon.
bool skip_line_directive(PtxTokens& tokens) {
  constexpr std::array words{".version", ".target", ".address_size", ".file", ".loc"};
  if (std::ranges::count(words, tokens.peek()) == 0) return false;
  for (const int line = tokens.line(); tokens.line() == line && !tokens.peek().empty();) tokens.take();
  return true;
}

void read_body(PtxTokens& tokens, Declaration& function) {
  function.has_body = true;
  std::vector<Statement>& body = function.body = {{}};
  for (int depth = 1; depth > 0 && !tokens.peek().empty();) {
    if (PtxTokens ahead = tokens; function.file.empty() && ahead.take() == ".loc") function.file = ahead.peek();
    if (body.back().empty() && skip_line_directive(tokens)) continue;
    const std::string_view word = tokens.take();
    depth += static_cast<int>(word == "{") - static_cast<int>(word == "}");
    if (word == ";")
      body.emplace_back();
    else if (word == ":") // A label.
      body.back().clear();
    else if (depth > 0 && (!body.back().empty() || (word != "{" && word != "}"))) // Those of a vector stay.
      body.back().push_back(word);
  }
}

} // namespace

bool Declaration::has(std::string_view word) const { return std::ranges::count(head, word) != 0; }

std::string_view Declaration::name() const {
  int depth = 0;
  for (const std::string_view word : head) {
    depth += static_cast<int>(word == "(") - static_cast<int>(word == ")");
    if (depth == 0 && (starts_identifier(word[0]) || word[0] == '$')) return word;
  }
  return {};
}

std::vector<Declaration> declarations_in(std::string_view ptx) {
  PtxTokens tokens(ptx);
  std::vector<Declaration> all(1);
  while (!tokens.peek().empty()) {
    if (skip_line_directive(tokens)) continue;
    const std::string_view word = tokens.take();
    Declaration& open = all.back();
    if (word == "{" && !open.has("=")) {
      read_body(tokens, open);
    } else if (word == ".pragma") {
      while (!tokens.peek().empty() && tokens.take() != ";") {}
    } else if (word != ";") {
      open.head.push_back(word);
    }
    if (word == ";" || open.has_body) all.emplace_back();
  }
  return all;
}

} // namespace kiln::rtc::cuda
