#include "rtc/cuda/compiler/ptx.hpp"

#include "rtc/backend/elf.hpp"
#include "rtc/cuda/compiler/ptx_tokens.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace kiln::rtc::cuda {
namespace {

using Statement = std::vector<std::string_view>;
using Names = std::set<std::string_view>;

/// What stands at the top level: a variable, or a function with its instructions.
struct Declaration {
  Statement head{};
  std::vector<Statement> body{};
  bool has_body = false;
  std::string_view file{}; ///< The number in its first `.loc`.

  [[nodiscard]] bool has(std::string_view word) const { return std::ranges::count(head, word) != 0; }
  /// Its first word that is no directive and no number, outside parentheses.
  [[nodiscard]] std::string_view name() const {
    int depth = 0;
    for (const std::string_view word : head) {
      depth += static_cast<int>(word == "(") - static_cast<int>(word == ")");
      if (depth == 0 && (starts_identifier(word[0]) || word[0] == '$')) return word;
    }
    return {};
  }
};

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
    else if (word != "{" && word != "}")
      body.back().push_back(word);
  }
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

bool is_instruction(std::string_view opcode, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, opcode.substr(0, opcode.find('.'))) != 0;
}

/// Adds those of `symbols` whose address a function uses for anything but a load, however it gets there, and of
/// those the ones that it stores to.
void add_escaping(const std::vector<Statement>& body, const Names& symbols, Names& escaping, Names& written) {
  std::map<std::string_view, Names> held; // By register.
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::span<const std::string_view> words : body) {
      if (words.size() > 2 && words[0] == "@") words = words.subspan(words[1] == "!" ? 3 : 2);
      if (words.size() < 2 || words[0].starts_with('.') ||
          is_instruction(words[0], {"ld", "ldu", "prefetch", "setp", "isspacep"}))
        continue;
      const bool computes = is_instruction(words[0], {"mov", "cvta", "add", "sub", "mad", "selp"}) &&
                            (!words[0].starts_with("mov") || std::ranges::count(words, ",") <= 1);
      const bool calls = is_instruction(words[0], {"call"});
      const bool stores = is_instruction(words[0], {"st", "atom", "red"});
      bool in_address = false;
      for (const std::string_view word : words.subspan(computes ? 2 : 1)) {
        in_address = word == "[" || (in_address && word != "]");
        const auto register_holds = held.find(word);
        const Names names = register_holds != held.end()       ? register_holds->second
                            : symbols.contains(word) && !calls ? Names{word}
                                                               : Names{};
        if (stores && in_address) written.insert(names.begin(), names.end());
        for (const std::string_view name : names) changed |= (computes ? held[words[1]] : escaping).insert(name).second;
      }
    }
  }
}

/// String literals and the math library's tables.
bool is_compilers_own(std::string_view symbol) {
  return symbol.starts_with('$') || symbol.starts_with("_$") || source_name(symbol).starts_with("__");
}

} // namespace

std::vector<ListedKernel> kernels_in(std::string_view ptx) {
  std::map<std::string_view, std::string_view> files;
  for (PtxTokens tokens(ptx); !tokens.peek().empty();) {
    if (tokens.take() != ".file") continue;
    const std::string_view number = tokens.take();
    const std::string_view quoted = tokens.take();
    files[number] = quoted.substr(1, quoted.size() - 2);
  }
  std::vector<ListedKernel> kernels;
  for (const Declaration& declaration : declarations_in(ptx))
    if (declaration.has_body && declaration.has(".entry"))
      kernels.push_back({source_name(declaration.name()), std::string(files[declaration.file])});
  return kernels;
}

std::vector<std::string> undefined_in(std::string_view ptx) {
  constexpr std::array of_the_driver{"vprintf", "malloc", "free", "__assertfail", "__nv_aligned_device_malloc_impl"};
  std::vector<std::string> symbols;
  if (ptx.find(".extern") == std::string_view::npos) return symbols;
  const std::vector<Declaration> all = declarations_in(ptx);
  Names used;
  for (const Declaration& declaration : all) {
    used.insert(std::ranges::find(declaration.head, "="), declaration.head.end());
    for (const Statement& statement : declaration.body) used.insert(statement.begin(), statement.end());
  }
  for (const Declaration& declaration : all) {
    const std::string_view name = declaration.name();
    if (declaration.has(".extern") && !declaration.has(".shared") && used.contains(name) &&
        std::ranges::count(of_the_driver, name) == 0 && !name.starts_with("__cuda_syscall"))
      symbols.emplace_back(name);
  }
  return symbols;
}

bool is_device_runtime(const std::string& symbol) { return symbol.starts_with("cuda") || symbol.starts_with("__cuda"); }

std::string undefined_errors(std::string_view ptx) {
  std::string log;
  for (const std::string& symbol : undefined_in(ptx))
    if (!is_device_runtime(symbol)) log += never_defined(symbol);
  return log;
}

std::set<std::string> written_in(std::string_view ptx) {
  const std::vector<Declaration> all = declarations_in(ptx);
  Names symbols;
  for (const Declaration& declaration : all)
    if (!declaration.has_body && declaration.has(".global") && !declaration.has(".extern"))
      symbols.insert(declaration.name());
  Names escaping;
  Names written;
  for (const Declaration& declaration : all) add_escaping(declaration.body, symbols, escaping, written);
  return {written.begin(), written.end()};
}

std::vector<std::string> state_in(std::string_view ptx) {
  const std::vector<Declaration> all = declarations_in(ptx);
  Names symbols;
  Names state;
  Names written;
  for (const Declaration& declaration : all) {
    if (declaration.has(".extern") || is_compilers_own(declaration.name())) continue;
    const bool is_function = declaration.has(".func");
    const bool is_variable = !is_function && !declaration.has(".entry") && declaration.has(".global");
    if (is_function || is_variable) symbols.insert(declaration.name());
    if (is_variable && declaration.has(".visible")) state.insert(declaration.name());
  }
  for (const Declaration& declaration : all) {
    add_escaping(declaration.body, symbols, state, written);
    for (auto word = std::ranges::find(declaration.head, "="); word != declaration.head.end(); ++word)
      if (symbols.contains(*word)) state.insert(*word);
  }
  const std::set<std::string> whatever_its_name = written_in(ptx);
  state.insert(whatever_its_name.begin(), whatever_its_name.end());
  std::vector<std::string> names;
  for (const std::string_view symbol : state) names.push_back(source_name(symbol));
  return names;
}

std::vector<std::string> take_table(std::string& ptx, const std::string& name) {
  const std::size_t at = ptx.find(" " + name + "[");
  if (at == std::string::npos) return {};
  const std::size_t begin = ptx.rfind('\n', at) + 1;
  const std::size_t end = ptx.find(';', at) + 1;
  std::vector<std::string> symbols;
  for (PtxTokens tokens(std::string_view(ptx).substr(at + name.size() + 1, end - at - name.size() - 1));
       !tokens.peek().empty();)
    if (const std::string_view word = tokens.take(); starts_identifier(word[0])) symbols.emplace_back(word);
  ptx.erase(begin, end - begin);
  return symbols;
}

void add_bounds(std::string& ptx, const std::string& symbol, int threads, int min_blocks, int registers) {
  const std::size_t begin = ptx.find(".entry " + symbol + "(");
  if (begin == std::string::npos) return;
  const std::size_t body = ptx.find("\n{", begin);
  const std::string_view head = std::string_view(ptx).substr(begin, body - begin);
  if (std::ranges::any_of(std::array{".maxntid", ".reqntid", ".maxnreg"},
                          [&](const char* word) { return head.find(word) != head.npos; }))
    return;
  std::string bounds = fmt::format("\n.maxntid {}, 1, 1", threads);
  if (min_blocks != 0) bounds += fmt::format("\n.minnctapersm {}", min_blocks);
  // Under a bound ptxas ignores -maxrregcount, and under .maxnreg what the bound leaves room for.
  constexpr int in_a_multiprocessor = 65536;
  constexpr int granule = 8;
  const int warps_of_four = ((threads + 31) / 32 * std::max(min_blocks, 1) + 3) / 4;
  const int room = in_a_multiprocessor / (warps_of_four * 4 * 32) / granule * granule;
  if (registers != 0 && registers < room) bounds += fmt::format("\n.maxnreg {}", registers);
  ptx.insert(body, bounds);
}

std::string without_folder(const std::string& ptx, const std::filesystem::path& folder) {
  return folder.has_relative_path() ? replace_all(ptx, " \"" + (folder / "").string(), " \"") : ptx;
}

} // namespace kiln::rtc::cuda
