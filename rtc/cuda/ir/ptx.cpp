#include "rtc/cuda/ir/ptx.hpp"

#include "rtc/cuda/ir/ptx_tokens.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace kiln::rtc::cuda {
namespace {

using Declaration = Ptx::Declaration;

// The driver names the grid's barrier in these registers. `sync` traps if it has not, and else adds to it.
constexpr std::array<std::string_view, 3> grid_instructions{"%envreg", "trap", "atom."};

bool is_name(std::string_view word) {
  return (starts_identifier(word[0]) || word[0] == '$') && word.find('.') == std::string_view::npos;
}

/// These end with their line, not with a semicolon. Gives the line's words; none if it is no such directive.
Ptx::Words take_line_directive(PtxTokens& tokens) {
  constexpr std::array<std::string_view, 5> directives{".loc", ".file", ".version", ".target", ".address_size"};
  return std::ranges::count(directives, tokens.peek()) == 0 ? Ptx::Words() : tokens.take_line();
}

/// Reads the statements of a function, or the values of a variable or a section.
class BodyReader {
public:
  explicit BodyReader(Declaration& owner) : owner_(owner) {}

  /// Gives its last token.
  std::string_view read(PtxTokens& tokens) {
    std::string_view word = tokens.take();
    const bool is_value = word == "=";
    for (int depth = 1; depth > 0 && !tokens.peek().empty();) {
      if (const Ptx::Words line = take_line_directive(tokens); !line.empty()) {
        if (owner_.file.empty() && line.size() > 1) owner_.file = line[1];
        continue;
      }
      word = tokens.take();
      if (word == ";") {
        end_statement();
        if (is_value) break;
      } else if (word == ":") {
        // Where branches meet, no register's value is known.
        if (!statement_.empty() && statement_.back().starts_with("$L__BB")) zeros_.clear();
        statement_.clear();
      } else if (word == "{" || word == "}") {
        if (!is_value) depth += word == "{" ? 1 : -1;
      } else {
        statement_.push_back(word);
      }
    }
    end_statement();
    return word;
  }

private:
  void end_statement() {
    std::span<const std::string_view> words = statement_;
    if (words.size() > 2 && words[0] == "@") words = words.subspan(words[1] == "!" ? 3 : 2);
    if (!words.empty() && (words[0] == "call" || words[0].starts_with("call."))) {
      add_call(words.subspan(1));
    } else {
      std::ranges::copy_if(words, std::back_inserter(owner_.node.mentions), is_name);
      if (words.size() > 1 && !zeros_.empty() && words[1].starts_with('%')) zeros_.erase(words[1]);
      if (words.size() == 4 && words[0].ends_with("64") && words[0].starts_with("mov.") && words[3] == "0")
        zeros_.insert(words[1]);
    }
    for (std::size_t bit = 0; bit < grid_instructions.size() && !words.empty(); ++bit)
      if (words.front().starts_with(grid_instructions[bit]) || words.back().starts_with(grid_instructions[bit]))
        owner_.grid_marks |= 1U << bit;
    statement_.clear();
  }

  /// `(retval0), f, (param0)`
  void add_call(std::span<const std::string_view> words) {
    auto callee = words.begin();
    if (callee != words.end() && *callee == "(") callee = std::ranges::find(words, ")");
    callee = std::find_if(callee, words.end(), [](std::string_view word) { return word != ")" && word != ","; });
    if (callee == words.end()) return;
    if (!callee->starts_with('%')) return owner_.node.calls.push_back(*callee);
    owner_.node.calls_indirectly = true;
    owner_.calls_null = owner_.calls_null || zeros_.contains(*callee);
  }

  Declaration& owner_;
  Ptx::Words statement_;
  std::set<std::string_view> zeros_; ///< The registers that hold 0.
};

/// The first word that is no directive and no number, outside parentheses.
std::string_view name_in(const Ptx::Words& head) {
  int depth = 0;
  for (const std::string_view word : head) {
    depth += static_cast<int>(word == "(") - static_cast<int>(word == ")");
    if (depth == 0 && is_name(word)) return word;
  }
  return {};
}

Declaration take_declaration(PtxTokens& tokens) {
  Declaration found;
  const std::string_view first = tokens.peek();
  std::string_view last = first;
  // A pragma between a kernel's parameters and its body has a semicolon of its own.
  for (bool in_pragma = false; !tokens.peek().empty();) {
    if (const std::string_view next = tokens.peek(); next == "{" || next == "=") {
      last = BodyReader(found).read(tokens);
      found.body = {next.begin(), last.end()};
      break;
    }
    last = tokens.take();
    if (last == ";" && !std::exchange(in_pragma, false)) break;
    in_pragma = in_pragma || (last == ".pragma" && !found.head.empty());
    found.head.push_back(last);
  }
  found.text = {first.begin(), last.end()};
  found.name = name_in(found.head);
  return found;
}

} // namespace

bool Declaration::has(std::string_view word) const { return std::ranges::count(head, word) != 0; }

bool Declaration::is_variable() const {
  return (has(".global") || has(".const")) && !is_kernel() && !has(".func") && !name.empty();
}

Ptx::Words Declaration::names() const {
  Words all = node.calls;
  all.insert(all.end(), node.mentions.begin(), node.mentions.end());
  return all;
}

/// Each is a type such as `.b8`, and then a name with any number of elements.
std::vector<std::uint64_t> Declaration::sizes() const {
  constexpr std::uint64_t bits_in_a_byte = 8;
  std::vector<std::uint64_t> all;
  for (auto word = head.begin(); word != head.end(); ++word) {
    if (word->size() > 2 && word->front() == '.' && kiln::has("bsuf", word->substr(1, 1)) && is_digit((*word)[2]))
      all.push_back(leading_number<std::uint64_t>(word->substr(2)) / bits_in_a_byte);
    else if (!all.empty() && word != head.begin() && word[-1] == "[")
      all.back() *= leading_number<std::uint64_t>(*word);
  }
  return all;
}

std::pair<std::string_view, std::vector<int>> Declaration::directive(std::string_view word) const {
  const auto first = std::ranges::find(head, word);
  if (first == head.end()) return {};
  auto last = first;
  std::vector<int> numbers;
  for (; last + 1 != head.end() && (is_digit(last[1][0]) || last[1] == ","); ++last)
    if (last[1] != ",") numbers.push_back(leading_number(last[1]));
  return {{first->begin(), last->end()}, numbers};
}

Ptx::Ptx(std::string_view text) : text_(text) {
  for (PtxTokens tokens(text); !tokens.peek().empty();) {
    if (const Words line = take_line_directive(tokens); !line.empty()) {
      if (line[0] == ".file" && line.size() > 2) files_[line[1]] = line[2].substr(1, line[2].size() - 2);
      continue;
    }
    const Declaration& found = declarations_.emplace_back(take_declaration(tokens));
    if (!found.body.empty() || !found.has(".extern") || !by_name_.contains(found.name))
      by_name_[found.name] = declarations_.size() - 1;
  }
  by_name_.erase("");
  for (Declaration& each : declarations_) {
    std::erase_if(each.node.mentions, [&](std::string_view word) { return !by_name_.contains(word); });
    for (const std::string_view name : each.names()) referenced_[name] |= !each.name.empty();
  }
}

const Declaration* Ptx::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &declarations_[found->second];
}

bool Ptx::is_referenced(std::string_view name, bool by_a_debugger) const {
  const auto found = referenced_.find(name);
  return found != referenced_.end() && (by_a_debugger || found->second);
}

std::string_view Ptx::file(std::string_view number) const {
  const auto found = files_.find(number);
  return found == files_.end() ? "" : found->second;
}

bool Ptx::syncs_grid(std::string_view kernel) const {
  unsigned marks = 0;
  follow_names(kernel, [&](std::string_view name) {
    const Declaration* each = find(name);
    if (each == nullptr || (each->is_kernel() && name != kernel)) return Words();
    marks |= each->grid_marks;
    return each->names();
  });
  return marks == (1U << grid_instructions.size()) - 1;
}

SymbolGraph Ptx::graph(const std::function<bool(const Declaration&)>& is_constant) const {
  using Kind = SymbolGraph::Kind;
  SymbolGraph all;
  for (const auto& [name, index] : by_name_) {
    const Declaration& each = declarations_[index];
    const bool is_writable = each.is_variable() && each.has(".global") && !is_constant(each);
    (all[name] = each.node).kind = is_writable ? Kind::writable : each.has(".func") ? Kind::function : Kind::other;
  }
  return all;
}

std::set<std::string_view> follow_names(std::string_view start,
                                        const std::function<Ptx::Words(std::string_view)>& visit) {
  std::set<std::string_view> seen{start};
  for (Ptx::Words open{start}; !open.empty();) {
    const Ptx::Words next = visit(open.back());
    open.pop_back();
    std::ranges::copy_if(next, std::back_inserter(open), [&](auto name) { return seen.insert(name).second; });
  }
  return seen;
}

Ptx::Words undefined_in(const Ptx& ptx) {
  constexpr std::array of_the_driver{"vprintf", "malloc", "free", "__assertfail", "__nv_aligned_device_malloc_impl"};
  Ptx::Words symbols;
  for (const Declaration& each : ptx.declarations())
    if (each.has(".extern") && !each.has(".shared") && ptx.is_referenced(each.name, false) &&
        ptx.find(each.name) == &each && std::ranges::count(of_the_driver, each.name) == 0 &&
        !each.name.starts_with("__cuda_syscall"))
      symbols.push_back(each.name);
  return symbols;
}

std::string source_name(std::string_view symbol) {
  // `__nv_static_5_abcde_NAME`, and `NAME$2` from a link or for a copy.
  constexpr std::string_view prefix = "__nv_static_";
  if (symbol.starts_with(prefix)) {
    const auto length = leading_number<std::size_t>(symbol.substr(prefix.size()));
    symbol.remove_prefix(std::min(symbol.size(), symbol.find('_', prefix.size()) + length + 2));
  }
  std::string name = replace_all(demangle_symbol(symbol.substr(0, symbol.find('$', 1))), "(anonymous namespace)::", "");
  if (const std::size_t at = name.find("_INTERNAL_"); at != name.npos && name.find("::", at) != name.npos)
    name.erase(at, name.find("::", at) + 2 - at);
  // So that every static local reads alike, also that of an `extern "C"` function.
  if (const std::size_t last = name.rfind("::"); symbol.starts_with("_ZZ") && last != name.npos && !has(name, ")::"))
    name.insert(last, "()");
  return name;
}

} // namespace kiln::rtc::cuda
