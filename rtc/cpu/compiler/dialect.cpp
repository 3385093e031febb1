#include "rtc/cpu/compiler/dialect.hpp"

#include "src/source/lexer.hpp"
#include "src/source/outline.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <map>

namespace kiln::rtc::cpu {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

bool declares_variable(const Tokens& tokens, std::size_t at) {
  for (std::size_t i = at + 1; i < tokens.size(); ++i) {
    if (is_one_of(tokens[i], {"__align__", "alignas"}))
      while (i < tokens.size() && tokens[i] != ")") ++i;
    else if (is_one_of(tokens[i], {"(", "operator", "constexpr", "__shared__"}))
      return false;
    else if (is_one_of(tokens[i], {";", "=", "[", "{"}))
      return i > at + 2 && starts_identifier(tokens[i - 1][0]) && (i + 1 == tokens.size() || tokens[i + 1] != "=");
  }
  return false;
}

bool forbids_inline(const Tokens& tokens, std::size_t at) {
  for (std::size_t i = at < 2 ? 0 : at - 2; i < std::min(at + 3, tokens.size()); ++i)
    if (is_one_of(tokens[i], {"inline", "__inline__", "__forceinline__"}) || (tokens[i] == "template" && i < at))
      return true;
  return false;
}

bool mentions(std::string_view line, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return line.find(word) != line.npos; });
}

/// What the compiler, the assembler or the linker meant by a line, if it is one of the known cases.
std::string plain_words(std::string_view line) {
  constexpr std::string_view advice = "; give the kernel \"backends\": [\"cuda\"], and keep this code from the CPU "
                                      "with a source of its own or #if !KILN_BACKEND_CPU";
  constexpr std::string_view undefined = "undefined reference to ";
  if (const std::size_t at = line.find(undefined); at != line.npos) {
    const std::string_view name = line.substr(at + undefined.size() + 1);
    return "error: '" + std::string(name.substr(0, name.rfind('\''))) + "' is used but never defined";
  }
  const std::size_t level = std::min({line.find(": error: "), line.find(": fatal error: "), line.find(": Error: ")});
  if (level == line.npos) return "";
  const std::string place = std::string(line.substr(0, level)) + ": error: ";
  const std::string_view message = line.substr(level);
  if (mentions(message, {"No such file", "file not found"}) &&
      mentions(message, {"cub/", "thrust/", "cuda/", "rocprim/", "mma.h", "cuda_", "cooperative_groups/"}))
    return place + "the CPU back end has no CUB, Thrust or other GPU library" + std::string(advice);
  if (mentions(message, {": Error: ", "'asm'", " asm", "invalid instruction mnemonic", "invalid register name",
                         "operand constraint", "output constraint"}))
    return place + "the CPU back end cannot run inline PTX or other GPU assembly" + std::string(advice);
  return "";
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
    if (directive.keyword == "define" && !is_one_of(directive.macro(), {"__global__", "__device__"}))
      adapt(source::tokenize(scan.code().substr(directive.begin, directive.end - directive.begin)));
  return text;
}

std::set<std::string> kernels_without_return(const std::vector<JobFile>& files) {
  std::multimap<std::string, std::string> users; // From a word to the macros and kernels that hold it.
  std::set<std::string> kernels;
  for (const JobFile& file : files) {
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

std::string explain_failure(const std::string& log) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(log, '\n')) {
    if (mentions(line, {"ld returned", "linker command failed"})) continue;
    std::string original(line);
    if (const std::string words = plain_words(line); !words.empty()) {
      if (std::ranges::find(lines, words) == lines.end()) lines.push_back(words);
      // The original stays as a note: it has the detail, and the fault is counted once.
      for (const char* level : {" fatal error: ", " error: ", " Error: "})
        original = replace_all(std::move(original), level, " note: ");
    }
    lines.push_back(std::move(original));
  }
  return join(lines, "\n");
}

} // namespace kiln::rtc::cpu
