#include "rtc/cuda/ir/ptx_statements.hpp"

#include "rtc/cuda/ir/ptx_tokens.hpp"
#include "src/support/text.hpp"

namespace kiln::rtc::cuda {
namespace {

void take_operands(PtxTokens& tokens, Statement& statement) {
  for (int depth = 0; !tokens.peek().empty() && tokens.peek() != ";";) {
    const std::string_view word = tokens.take();
    if (word.size() == 1) depth += static_cast<int>(has("{[(", word)) - static_cast<int>(has("}])", word));
    if (statement.operands.empty()) statement.operands.emplace_back();
    if (word == "," && depth == 0)
      statement.operands.emplace_back();
    else
      statement.operands.back().push_back(word);
  }
  statement.end = tokens.take();
}

} // namespace

std::vector<Statement> statements_in(std::string_view body) {
  std::vector<Statement> statements;
  bool is_guarded = false;
  int block = 0;
  for (PtxTokens tokens(body); !tokens.peek().empty();) {
    if (tokens.peek() == ".loc") {
      tokens.take_line();
      continue;
    }
    const std::string_view word = tokens.take();
    if (word == "@") {
      is_guarded = true;
      if (tokens.take() == "!") tokens.take();
    } else if (word != "{" && word != "}" && word != ":" && word != ";" && tokens.peek() != ":") {
      take_operands(tokens, statements.emplace_back(Statement{std::exchange(is_guarded, false), block, word}));
    }
    if (word.starts_with("bra") || (word.starts_with("$L__BB") && tokens.peek() == ":")) ++block;
  }
  return statements;
}

Writes writes_in(const std::vector<Statement>& statements) {
  Writes writes;
  for (const Statement& statement : statements)
    if (!statement.operands.empty() && !statement.operands[0].empty() && statement.operands[0][0] != "[")
      for (const std::string_view word : statement.operands[0]) ++writes[word];
  return writes;
}

} // namespace kiln::rtc::cuda
