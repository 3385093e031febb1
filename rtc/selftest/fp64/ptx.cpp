#include "rtc/cuda/ir/ptx_tokens.hpp"
#include "rtc/selftest/fp64/listing.hpp"
#include "rtc/toolchain/source_set.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>

namespace kiln::selftest {
namespace {

using Words = std::vector<std::string_view>;

bool computes_in_double(std::string_view opcode) {
  if (opcode.find(".f64") == std::string_view::npos) return false;
  constexpr std::array moves{"ld.", "ldu.", "st.", "mov.", "selp.", "slct.", "wmma.load.", "wmma.store."};
  return std::ranges::none_of(moves, [&](const char* move) { return opcode.starts_with(move); });
}

int number_at(const Words& words, std::size_t index, int base = 10) {
  int value = 0;
  if (index < words.size()) std::from_chars(words[index].begin(), words[index].end(), value, base);
  return value;
}

std::string unquoted(std::string_view literal) {
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    const bool escaped = literal[at] == '\\';
    if (escaped) ++at;
    if (escaped && is_digit(literal[at])) {
      text += static_cast<char>(number_at({literal.substr(at, 3)}, 0, 8));
      at += 2;
    } else {
      text += literal[at];
    }
  }
  return text;
}

class PtxScanner {
public:
  PtxScanner(std::string_view text, std::string name) : tokens_(text), name_(std::move(name)) {}

  Listing scan() {
    if (tokens_.peek() != ".version") fail("this is not PTX, which starts with .version; `nvcc -ptx` writes it");
    while (!tokens_.peek().empty()) read_declaration();
    resolve_indirect_calls();
    name_files();
    return std::move(listing_);
  }

private:
  using Position = std::array<int, 3>; // File, line and column.

  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(Diagnostic{.where = {name_, tokens_.line()}, .message = message});
  }

  std::string_view take() {
    if (tokens_.peek().empty()) fail("the PTX ends in the middle of a statement");
    return tokens_.take();
  }

  const Words& take_statement() {
    operands_.clear();
    for (std::string_view word = take(); word != ";"; word = take()) operands_.push_back(word);
    return operands_;
  }

  void skip_past(std::string_view open, std::string_view close) {
    while (take() != open) {}
    for (int depth = 1; depth > 0;) {
      const std::string_view word = take();
      depth += static_cast<int>(word == open) - static_cast<int>(word == close);
    }
  }

  void read_declaration() {
    if (tokens_.peek() == ".file") {
      const Words words = tokens_.take_line();
      if (words.size() > 2)
        files_[std::to_string(number_at(words, 1))] =
            replace_all(std::string(unquoted(words[2])), rtc::quote_in_a_name, "\"");
      return;
    }
    const std::string_view word = take();
    if (word == ".version") name_files(); // Each unit of a link numbers its own.
    if (word == ".target") listing_.target = take();
    if (word == ".section") skip_past("{", "}");
    if (word == "=") note_addresses(take_statement()); // A table of virtual functions, say.
    if (word == ".entry" || word == ".func") read_function(word == ".entry");
  }

  void read_function(bool entry) {
    while (tokens_.peek() == "(" || tokens_.peek() == ".attribute") skip_past("(", ")");
    Listing::Function function{.symbol = std::string(take()), .entry = entry};
    for (std::string_view word = take(); word != "{"; word = take()) {
      if (word == ";") return; // Only declared.
      if (word == ".pragma") take_statement();
    }
    frame_ = 0;
    frames_.clear();
    for (int depth = 1; depth > 0;) {
      if (tokens_.peek() == ".loc")
        read_location(tokens_.take_line());
      else if (tokens_.peek() == "{" || tokens_.peek() == "}")
        depth += take() == "{" ? 1 : -1;
      else
        read_statement(function);
    }
    listing_.add_function(std::move(function));
  }

  /// `.loc FILE LINE COLUMN, function_name LABEL, inlined_at FILE LINE COLUMN`. The second position names
  /// an earlier `.loc`, which may have been inlined in turn.
  void read_location(const Words& words) {
    const auto position = [&](std::size_t at) {
      return Position{number_at(words, at), number_at(words, at + 1), number_at(words, at + 2)};
    };
    const auto add = [&](const Position& at, std::size_t caller) {
      return frames_[at] = listing_.add_frame({std::to_string(at[0]), at[1]}, caller);
    };
    std::size_t caller = 0;
    if (const auto inlined = std::ranges::find(words, "inlined_at"); inlined != words.end()) {
      const Position call = position(static_cast<std::size_t>(inlined - words.begin()) + 1);
      const auto known = frames_.find(call);
      caller = known == frames_.end() ? add(call, 0) : known->second;
    }
    frame_ = add(position(1), caller);
  }

  void read_statement(Listing::Function& function) {
    const int line = tokens_.line();
    const std::string_view opcode = take();
    if (opcode == ";") return;
    if (opcode == "@") { // The predicate of the instruction that follows.
      if (take() == "!") take();
      return;
    }
    if (tokens_.peek() == ":") { // A label.
      take();
      return;
    }
    const Words& operands = take_statement();
    if (opcode.starts_with('.')) return;
    if (opcode == "call" || opcode.starts_with("call."))
      function.calls.push_back({std::string(callee(operands)), frame_});
    else if (opcode.starts_with("mov."))
      note_addresses(operands);
    else if (computes_in_double(opcode) && !ends_float_reduction(function, opcode, operands))
      function.doubles.push_back({std::string(opcode), frame_, line});
  }

  static std::string_view callee(const Words& operands) {
    const std::size_t at = !operands.empty() && operands[0] == "(" ? // `(results), callee, (arguments)`
                               static_cast<std::size_t>(std::ranges::find(operands, ")") - operands.begin()) + 2
                                                                   : 0;
    return at < operands.size() ? operands[at] : "";
  }

  /// For arguments beyond 1e5, sinf, cosf and tanf convert an integer to double, scale it by pi / 2^65 and
  /// round it to float. No edit can remove that, so the three instructions are left out.
  bool ends_float_reduction(Listing::Function& function, std::string_view opcode, const Words& operands) {
    auto& doubles = function.doubles;
    if (opcode.starts_with("mul.") && std::ranges::count(operands, "0d3BF921FB54442D19") != 0) {
      if (!doubles.empty() && doubles.back().opcode == "cvt.rn.f64.s64") doubles.pop_back();
      scaled_ = operands.front();
      return true;
    }
    if (!opcode.ends_with(".f32.f64") || operands.empty() || operands.back() != scaled_) return false;
    scaled_ = {};
    return true;
  }

  void note_addresses(const Words& words) {
    for (const std::string_view word : words)
      if (starts_identifier(word.front()) || word.front() == '$') addressed_.insert(word);
  }

  void resolve_indirect_calls() {
    Listing::Function any{.symbol = Listing::through_pointer};
    bool is_called = false;
    for (Listing::Function& function : listing_.functions) {
      if (!function.entry && addressed_.contains(function.symbol)) any.calls.push_back({function.symbol});
      for (Listing::Call& call : function.calls) {
        if (!call.callee.starts_with('%')) continue;
        call.callee = any.symbol;
        is_called = true;
      }
    }
    if (is_called) listing_.add_function(std::move(any));
  }

  /// The `.file` table comes last, so until now a frame holds its file's number.
  void name_files() {
    for (; named_ < listing_.frames.size(); ++named_)
      listing_.frames[named_].where.file = files_[listing_.frames[named_].where.file];
    files_.clear();
  }

  rtc::cuda::PtxTokens tokens_;
  std::string name_;
  Listing listing_;
  Words operands_;
  std::size_t frame_ = 0;
  std::size_t named_ = 0; ///< The frames so far that have their file's name.
  std::map<Position, std::size_t> frames_;
  std::map<std::string, std::string> files_;
  std::set<std::string_view> addressed_;
  std::string_view scaled_;
};

} // namespace

Listing scan_ptx(std::string_view text, const std::string& name) { return PtxScanner(text, name).scan(); }

} // namespace kiln::selftest
