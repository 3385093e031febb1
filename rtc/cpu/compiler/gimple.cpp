#include "rtc/cpu/compiler/gimple.hpp"

#include "rtc/cpu/compiler/object.hpp"
#include "src/support/text.hpp"

#include <elf.h>

#include <algorithm>

namespace kiln::rtc::cpu {
namespace {

using Words = Flow::Words;
constexpr std::size_t none = std::string_view::npos;

bool has(std::string_view text, std::string_view part) { return text.find(part) != none; }

std::string without_strings(std::string_view line) {
  std::string text;
  bool inside = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') inside = !inside;
    if (inside && line[at] == '\\') ++at;
    if (!inside) text += line[at];
  }
  return text;
}

/// `_7`, `p_2` or `ivtmp.37_73`.
bool is_register(std::string_view word) {
  const std::size_t last = word.find_last_not_of("0123456789");
  return last != none && last + 1 < word.size() && word[last] == '_' &&
         std::ranges::all_of(word, [](char c) { return continues_identifier(c) || c == '.' || c == '$'; });
}

/// Without the names of members.
Words words_in(std::string_view text) {
  Words words;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at;
    while (end < text.size() && (continues_identifier(text[end]) || text[end] == '$' || (text[end] & 0x80) != 0 ||
                                 (text[end] == '.' && end + 1 < text.size() && is_digit(text[end + 1]))))
      ++end;
    if (end > at && !text.substr(0, at).ends_with('.') && !text.substr(0, at).ends_with("->"))
      words.push_back(text.substr(at, end - at));
    at = std::max(end, at + 1);
  }
  return words;
}

class Reader {
public:
  explicit Reader(const ElfFile& object) {
    for (const ElfFile::Symbol& symbol : object.symbols) {
      if (symbol.name.empty() || symbol.type == STT_TLS || symbol.type == STT_FILE || symbol.type == STT_SECTION)
        continue;
      // What is not defined here may be either.
      const bool is_variable = symbol.section == SHN_UNDEF || is_writable(object, symbol);
      if (symbol.type == STT_FUNC)
        functions_.insert(symbol.name);
      else
        flow_.declare(symbol.name, is_variable ? Flow::Kind::variable : Flow::Kind::constant, false);
    }
    for (const std::string_view name : functions_) flow_.declare(name, Flow::Kind::function, false);
    for (const auto& [holder, held] : addresses_in_data(object)) flow_.body_of(holder).lose({held});
  }

  Flow read(std::string_view dump) && {
    std::string_view function;
    bool in_code = false;
    for (const std::string_view line : split(dump, '\n')) {
      if (const std::size_t end = line.find(", funcdef_no="); line.starts_with(";; Function ") && end != none) {
        function = line.substr(0, end).substr(line.rfind('(', end) + 1);
        function = words_in(function).front();
        in_code = false;
      }
      const bool is_label = line.starts_with("  <bb ");
      in_code = in_code || is_label;
      if (in_code && !is_label && line.starts_with("  "))
        add(flow_.body_of(function), trim(replace_all(without_strings(line), "(D)", "")));
    }
    return std::move(flow_);
  }

private:
  static bool is_load(std::string_view text) {
    return text.starts_with('*') || text.starts_with("MEM") || (has(text, "->") && !has(text, "&"));
  }

  /// The words of an expression that may give it an address for its value.
  [[nodiscard]] Words addresses_in(std::string_view text) const {
    Words words = is_load(trim(text)) ? Words() : words_in(text);
    std::erase_if(words, [&](std::string_view word) {
      return flow_.knows(word) ? !functions_.contains(word) && !has(text, "&") : !is_register(word);
    });
    return words;
  }

  /// All that is not recursive has been inlined, so no call is followed.
  void add_call(Flow::Body& body, std::string_view callee, std::string_view arguments) const {
    const std::string_view name = words_in(callee).empty() ? "" : words_in(callee).front();
    if (callee.starts_with("OBJ_TYPE_REF") || (is_register(name) && !flow_.knows(name))) body.call("", "", {});
    const std::string_view plain = name.substr(name.starts_with("__builtin_") ? 10 : 0);
    std::vector<std::string_view> operands = operands_in(arguments);
    if (plain == "memcpy" || plain == "memmove") operands.resize(1);
    for (const std::string_view reader : {"memcmp", "strlen", "strcmp", "strncmp", "prefetch", "__atomic_load_"})
      if (plain.starts_with(reader) && !functions_.contains(name)) operands.clear();
    for (const std::string_view operand : operands) body.lose(addresses_in(operand));
  }

  void add(Flow::Body body, std::string_view text) const {
    body.read(words_in(text));
    if (text.starts_with("if (") || text.starts_with("switch (") || text.starts_with("# DEBUG")) return;
    if (text.starts_with("__asm__")) return body.lose(words_in(text));
    if (text.starts_with("return")) return body.lose(addresses_in(text.substr(6)));
    text.remove_prefix(text.starts_with("# ") ? 2 : 0);

    const std::size_t equals = std::min(text.find(" = "), text.find(" ={v} "));
    const std::string_view left = equals == none ? "" : text.substr(0, equals);
    const std::string_view right = equals == none ? text : text.substr(text.find(' ', equals + 1) + 1);
    const bool to_register =
        is_register(left) && !flow_.knows(left) && !has(left, "->") && words_in(left).front() == left;
    if (!to_register) body.write(words_in(left));

    const std::size_t space = right.starts_with("OBJ_TYPE_REF") ? right.rfind(") (") + 1 : right.find(' ');
    const std::size_t minus = right.find(" - ");
    if (!right.starts_with('(') && !right.starts_with('&') && !right.starts_with("MEM") && space != none &&
        right.substr(space).starts_with(" ("))
      add_call(body, right.substr(0, space), right.substr(space + 2));
    else if (!to_register)
      body.lose(addresses_in(right));
    else if (minus != none)
      body.subtract(left, addresses_in(right.substr(0, minus)), addresses_in(right.substr(minus + 3)));
    else
      body.copy(left, addresses_in(right));
  }

  Flow flow_;
  std::set<std::string_view> functions_;
};

} // namespace

Flow flow_of_gimple(std::string_view dump, const ElfFile& object) { return Reader(object).read(dump); }

} // namespace kiln::rtc::cpu
