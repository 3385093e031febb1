#include "rtc/cpu/compiler/gimple.hpp"

#include "rtc/cpu/compiler/object.hpp"
#include "src/support/text.hpp"

#include <elf.h>

#include <algorithm>
#include <deque>

namespace kiln::rtc::cpu {
namespace {

using Words = Flow::Words;
constexpr std::size_t none = std::string_view::npos;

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

bool is_memory(std::string_view text) {
  return text.starts_with('*') || text.starts_with("MEM[") || text.starts_with("MEM <");
}

/// `;; Function f (SYMBOL, funcdef_no=1, ...)`; empty for any other line.
std::string_view function_opened_by(std::string_view line) {
  const std::size_t end = line.starts_with(";; Function ") ? line.find(", funcdef_no=") : none;
  return end == none ? "" : words_in(line.substr(0, end).substr(line.rfind('(', end) + 1)).front();
}

class Reader {
public:
  Reader(std::string_view dump, const ElfFile& object) : lines_(split(dump, '\n')) {
    using Kind = Flow::Kind;
    for (const ElfFile::Symbol& symbol : object.symbols) {
      if (symbol.name.empty() || symbol.type == STT_FILE || symbol.type == STT_SECTION) continue;
      if (symbol.type == STT_FUNC) functions_.insert(symbol.name);
      // What is not defined here may be a variable.
      const Kind data = symbol.type == STT_TLS || symbol.name.starts_with("_ZT")     ? Kind::literal
                        : symbol.section == SHN_UNDEF || is_writable(object, symbol) ? Kind::variable
                                                                                     : Kind::constant;
      flow_.declare(symbol.name, symbol.type == STT_FUNC ? Kind::function : data, false);
    }
    for (const std::string_view line : lines_)
      if (const std::string_view name = function_opened_by(line); !name.empty()) flow_.declare(name, Kind::function);
    // A constructor may be another's alias, with no code of its own in the dump.
    for (const ElfFile::Symbol& one : object.symbols)
      for (const ElfFile::Symbol& other : object.symbols)
        if (one.type == STT_FUNC && other.type == STT_FUNC && one.section == other.section && one.name != other.name)
          flow_.body_of(one.name).call("", other.name, {});
    for (const auto& [holder, held] : addresses_in_data(object)) flow_.body_of(holder).keep_here({held});
  }

  Flow read() && {
    std::string_view function;
    std::string_view previous;
    bool in_code = false;
    for (const std::string_view line : lines_) {
      if (const std::string_view name = function_opened_by(line); !name.empty()) {
        function = name;
        in_code = false;
        locals_.clear();
        narrow_.clear();
      }
      const bool is_label = line.starts_with("  <bb ");
      in_code = in_code || is_label;
      Flow::Body body = flow_.body_of(function);
      if (line == "{") declare_parameters(body, previous);
      previous = line;
      if (!line.starts_with("  ") || is_label) continue;
      if (!in_code) {
        declare_local(trim(line));
        continue;
      }
      // The first value of the parameter `p` is spelled `p_1(D)`.
      for (std::size_t at = line.find("(D)"); at != none; at = line.find("(D)", at + 1))
        if (const Words before = words_in(line.substr(0, at)); !before.empty())
          body.copy(before.back(), {parameter_name(before.back().substr(0, before.back().rfind('_')))});
      add(body, trim(replace_all(without_strings(line), "(D)", "")));
    }
    return std::move(flow_);
  }

private:
  /// A name of its own, since a variable may have the plain one.
  static std::string parameter_name(std::string_view name) { return "parameter " + std::string(name); }

  /// `int f (const float * t, struct S s)`
  void declare_parameters(Flow::Body& body, std::string_view head) {
    std::size_t open = head.size();
    for (int depth = 0; open > 0 && (depth += head[open - 1] == ')' ? 1 : head[open - 1] == '(' ? -1 : 0) > 0;) --open;
    // A comma in a template's arguments leaves a piece with no name.
    std::size_t index = 0;
    int angles = 0;
    for (const std::string_view parameter : operands_in(head.substr(open))) {
      angles += static_cast<int>(std::ranges::count(parameter, '<') - std::ranges::count(parameter, '>'));
      if (angles > 0) continue;
      const std::string_view name = parameter.substr(parameter.rfind(' ') + 1);
      body.take_parameter(index++, parameter_name(name));
      if (name.empty() || flow_.knows(name)) continue;
      locals_.insert(name);
      body.load(name, {parameter_name(name)});
    }
  }

  /// `int _3;` or `struct S s[2];`
  void declare_local(std::string_view text) {
    if (text.starts_with("static ") || !text.ends_with(';')) return;
    std::string_view name = text.substr(text.rfind(' ') + 1);
    const std::string_view type = trim(text.substr(0, text.size() - name.size()));
    name = name.substr(0, name.find_first_of("[;("));
    for (const std::string_view narrow : {"int", "unsigned int", "float", "double", "bool"})
      if (type == narrow) narrow_.insert(name);
    if (is_register(name) || flow_.knows(name)) return;
    locals_.insert(name);
  }

  /// The words of an expression that may give it an address for its value.
  [[nodiscard]] Words addresses_in(std::string_view text) const {
    const bool is_load = is_memory(trim(text)) || (has(text, "->") && !has(text, "&"));
    Words words = is_load ? Words() : words_in(text);
    std::erase_if(words, [&](std::string_view word) {
      if (flow_.knows(word) || locals_.contains(word)) return !functions_.contains(word) && !has(text, "&");
      return !is_register(word);
    });
    return words;
  }

  void add_call(Flow::Body& body, std::string_view result, std::string_view callee, std::string_view arguments) const {
    const std::string_view name = words_in(callee).empty() ? "" : words_in(callee).front();
    const bool is_indirect = callee.starts_with("OBJ_TYPE_REF") || (is_register(name) && !flow_.knows(name));
    if (is_indirect || functions_.contains(name)) {
      std::vector<Words> values;
      std::deque<std::string> contents; // A struct goes by value.
      for (const std::string_view operand : operands_in(arguments)) {
        values.push_back(addresses_in(operand));
        values.back().emplace_back(contents.emplace_back("content of " + std::string(operand)));
        body.load(contents.back(), words_in(operand));
      }
      return body.call(result, is_indirect ? "" : name, values);
    }
    const std::string_view plain = name.substr(name.starts_with("__builtin_") ? 10 : 0);
    std::vector<std::string_view> operands = operands_in(arguments);
    if (plain == "memcpy" || plain == "memmove") {
      body.lose_content(words_in(arguments));
      operands.resize(1);
    }
    for (const std::string_view reader : {"memcmp", "strlen", "strcmp", "strncmp", "prefetch", "printf", "puts"})
      if (plain == reader || plain.starts_with("__atomic_load_")) operands.clear();
    for (const std::string_view operand : operands) body.lose(addresses_in(operand));
  }

  void add_store(Flow::Body& body, std::string_view left, std::string_view right) const {
    const Words place = words_in(left);
    const auto local = std::ranges::find_if(place, [&](std::string_view word) { return locals_.contains(word); });
    if (local != place.end() && (is_memory(left) ? has(left, ")&" + std::string(*local)) : local == place.begin())) {
      body.load(*local, words_in(right));
      return body.keep_on_stack(*local, addresses_in(right));
    }
    body.lose(addresses_in(right));
    if (!is_register(right.substr(0, right.size() - 1))) body.lose_content(words_in(right)); // A struct's copy.
  }

  void add(Flow::Body& body, std::string_view text) const {
    body.read(words_in(text));
    if (text.starts_with("if (")) return body.copy("compared", addresses_in(text.substr(4)));
    if (text.starts_with("switch (") || text.starts_with("# DEBUG")) return;
    if (text.starts_with("__asm__")) return body.lose(words_in(text));
    if (text.starts_with("return ")) {
      body.load("returned", words_in(text));
      body.give_result({"returned"});
      return body.give_result(addresses_in(text.substr(7)));
    }
    text.remove_prefix(text.starts_with("# ") ? 2 : 0);

    const std::size_t equals = std::min(text.find(" = "), text.find(" ={v} "));
    const std::string_view left = equals == none ? "" : text.substr(0, equals);
    const std::string_view right = equals == none ? text : text.substr(text.find(' ', equals + 1) + 1);
    const bool to_register = is_register(left) && !flow_.knows(left) && words_in(left).front() == left;
    if (!to_register) body.write(words_in(left));

    const std::size_t space = right.starts_with("OBJ_TYPE_REF") ? right.rfind(") (") + 1 : right.find(' ');
    const std::size_t minus = right.find(" - ");
    if (!right.starts_with('(') && !right.starts_with('&') && !is_memory(right) && space != none &&
        right.substr(space).starts_with(" (")) {
      add_call(body, to_register ? left : "result_0", right.substr(0, space), right.substr(space + 2));
      if (!to_register && !left.empty()) add_store(body, left, "result_0;");
    } else if (!to_register) {
      add_store(body, left, right);
    } else if (minus != none) {
      body.subtract(left, addresses_in(right.substr(0, minus)), addresses_in(right.substr(minus + 3)));
    } else {
      body.copy(left, addresses_in(right));
      if (!narrow_.contains(left)) body.load(left, words_in(right));
    }
  }

  std::vector<std::string_view> lines_;
  Flow flow_;
  std::set<std::string_view> functions_;
  std::set<std::string_view, std::less<>> locals_; ///< The present function's variables in memory.
  std::set<std::string_view, std::less<>> narrow_; ///< Its registers that cannot hold an address.
};

} // namespace

Flow flow_of_gimple(std::string_view dump, const ElfFile& object) { return Reader(dump, object).read(); }

} // namespace kiln::rtc::cpu
