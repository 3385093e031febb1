#include "rtc/cpu/compiler/dialect.hpp"

#include "src/source/lexer.hpp"
#include "src/source/outline.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <map>

namespace kiln::rtc::cpu {
namespace {

using source::is_any;
using source::Tokens;

bool declares_variable(const Tokens& tokens, std::size_t at) {
  for (std::size_t i = at + 1; i < tokens.size(); ++i) {
    if (is_any(tokens[i], {"__align__", "alignas"}))
      while (i < tokens.size() && tokens[i] != ")") ++i;
    else if (is_any(tokens[i], {"(", "operator", "constexpr", "__shared__"}))
      return false;
    else if (is_any(tokens[i], {";", "=", "[", "{"}))
      return i > at + 2 && starts_identifier(tokens[i - 1][0]) && (i + 1 == tokens.size() || tokens[i + 1] != "=");
  }
  return false;
}

bool forbids_inline(const Tokens& tokens, std::size_t at) {
  for (std::size_t i = at < 2 ? 0 : at - 2; i < std::min(at + 3, tokens.size()); ++i)
    if (is_any(tokens[i], {"inline", "__inline__", "__forceinline__"}) || (tokens[i] == "template" && i < at))
      return true;
  return false;
}

} // namespace

std::string adapt_source(std::string_view original) {
  const source::Scan scan(original);
  std::string text(original);
  const auto adapt = [&](const Tokens& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const auto put = [&](std::string_view word) {
        std::ranges::copy(word, text.begin() + (tokens[i].data() - scan.code().data()));
      };
      if (tokens[i] == "__device__" && declares_variable(tokens, i)) put("__kiln_var");
      if (tokens[i] == "__global__" && forbids_inline(tokens, i)) put("__device__");
    }
  };
  adapt(source::tokenize(scan.code(), true));
  for (const source::Directive& directive : scan.directives())
    if (directive.keyword == "define" && !is_any(directive.macro(), {"__global__", "__device__"}))
      adapt(source::tokenize(scan.code().substr(directive.begin, directive.end - directive.begin)));
  return text;
}

std::set<std::string> kernels_without_return(const std::vector<SourceFile>& files) {
  std::multimap<std::string, std::string> users; // From a word to the macros and kernels that hold it.
  std::set<std::string> kernels;
  for (const SourceFile& file : files) {
    if (file.name.starts_with("kiln/")) continue;
    const source::Scan scan(file.text);
    for (const source::Directive& directive : scan.directives())
      if (directive.keyword == "define")
        for (const std::string_view word : source::tokenize(directive.rest)) users.emplace(word, directive.macro());
    for (const source::Function& function : source::Outline(scan).functions) {
      if (!function.is_kernel) continue;
      kernels.emplace(function.name);
      for (const std::string_view word : source::tokenize(scan.code().substr(function.opens.front(), function.size())))
        users.emplace(word, function.name);
    }
  }
  for (std::vector<std::string> returning{"return"}; !returning.empty();) {
    const std::string word = std::move(returning.back());
    returning.pop_back();
    kernels.erase(word);
    while (auto user = users.extract(word)) returning.push_back(std::move(user.mapped()));
  }
  return kernels;
}

} // namespace kiln::rtc::cpu
