#include "src/source/outline.hpp"

#include "src/params/names.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <span>
#include <unordered_set>

namespace kiln::source {
namespace {

using Run = std::span<const std::string_view>;

bool holds(Run run, std::initializer_list<std::string_view> words) {
  return std::ranges::find_first_of(run, words) != run.end();
}

/// The index of the `>` that closes the template arguments at `open`; `open` itself if none does.
std::size_t closing_angle(const Tokens& tokens, std::size_t open, std::size_t end) {
  int depth = 0;
  for (std::size_t at = open; at < end && !is_any(tokens[at], {";", "{"}); ++at) {
    if (tokens[at] == "(")
      at = closing(tokens, at);
    else if (tokens[at] == "<")
      ++depth;
    else if (tokens[at] == ">" && --depth == 0)
      return at;
  }
  return open;
}

/// A declaration up to its `;`, without attributes, template arguments and all but the first token of any brackets.
Tokens skeleton_of(const Tokens& tokens, std::size_t begin, std::size_t end) {
  Tokens kept;
  for (std::size_t at = begin; at < end && tokens[at] != ";"; ++at) {
    const std::string_view token = tokens[at];
    const std::string_view next = at + 1 < end ? tokens[at + 1] : "";
    if (next == "(" && is_any(token, {"__attribute__", "__align__", "alignas", "decltype"})) {
      at = closing(tokens, at + 1);
    } else if (token == "[" && next == "[") {
      at = closing(tokens, at);
    } else {
      kept.push_back(token);
      if (is_any(token, {"(", "[", "{"}))
        at = closing(tokens, at);
      else if (next == "<" && is_word(token) && token != "operator")
        at = closing_angle(tokens, at + 1, end);
    }
  }
  return kept;
}

/// Whether a declaration, up to its initialiser, makes something const.
bool declares_const(Run head) {
  const auto last = std::find_if(head.rbegin(), head.rend(), [](auto token) { return is_any(token, {"const", "*"}); });
  return holds(head, {"constexpr"}) || (last != head.rend() && *last == "const");
}

Run before_initialiser(Run statement) {
  return {statement.begin(), std::ranges::find_if(statement, [](auto t) { return is_any(t, {"=", "{", "[", ";"}); })};
}

bool is_class_key(std::string_view token) { return is_any(token, {"struct", "class", "union", "enum"}); }

bool gives_bounds(Run head) { return holds(head, {"__launch_bounds__", "KILN_BOUNDS", "__maxnreg__"}); }

/// What the skeleton of a declaration of variables declares.
Tokens declared_names(const Tokens& skeleton) {
  Tokens names;
  bool in_initialiser = false;
  for (std::size_t at = 1; at < skeleton.size(); ++at) {
    if (is_any(skeleton[at], {"=", ","})) in_initialiser = skeleton[at] == "=";
    const bool ends_name = at + 1 == skeleton.size() || is_any(skeleton[at + 1], {"=", ",", "[", "{"});
    if (!in_initialiser && ends_name && is_word(skeleton[at]) && !is_class_key(skeleton[at]) &&
        !is_class_key(skeleton[at - 1]))
      names.push_back(skeleton[at]);
  }
  return names;
}

class Outliner {
public:
  Outliner(const Scan& scan, Tokens tokens, Outline& outline)
      : scan_(scan), tokens_(std::move(tokens)), out_(outline) {}

  /// False if it lost its way.
  bool read() {
    int scopes = 0;
    std::size_t begin = 0;
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      const std::string_view token = tokens_[at];
      if (is_any(token, {"(", "["}) || (token == "{" && !opens_scope(run(begin, at)))) {
        const std::size_t open = at;
        at = closing(tokens_, open);
        if (at == tokens_.size()) return false;
        if (token == "{" && add_function(begin, open, at)) begin = at + 1;
      } else if (is_any(token, {";", "{", "}"})) {
        if (token == ";") add_statement(begin, at);
        if (token != ";") scopes += token == "{" ? 1 : -1;
        begin = at + 1;
      }
    }
    add_statement(begin, tokens_.size());
    return scopes == 0;
  }

  void note_static_locals() {
    int depth = 0;
    std::size_t begin = 0;
    for (std::size_t at = 0; at < tokens_.size() && out_.static_local == std::string_view::npos; ++at) {
      if (tokens_[at] == "{" && (depth > 0 || opens_body(begin, at))) ++depth;
      if (tokens_[at] == "}" && depth > 0) --depth;
      if (is_any(tokens_[at], {";", "{", "}"})) begin = at + 1;
      if (tokens_[at] != "static" || depth == 0) continue;
      const Tokens declaration = skeleton_of(tokens_, is_word(tokens_[at - 1]) ? at - 1 : at, tokens_.size());
      const Run head = before_initialiser(declaration);
      if (!declares_const(head) && !holds(head, {"__shared__", "__constant__"})) out_.static_local = offset(at);
    }
  }

  /// A virtual function, or the declarator of a pointer to a function: `(*)(` or `(*name)(`.
  [[nodiscard]] bool may_call_through_a_pointer() const {
    const auto token = [&](std::size_t at) { return at < tokens_.size() ? tokens_[at] : ""; };
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at] == "virtual") return true;
      if (tokens_[at] == "(" && token(at + 1) == "*" && token(closing(tokens_, at) + 1) == "(") return true;
    }
    return false;
  }

private:
  [[nodiscard]] Run run(std::size_t begin, std::size_t end) const { return Run(tokens_).subspan(begin, end - begin); }
  [[nodiscard]] std::size_t offset(std::size_t at) const {
    return static_cast<std::size_t>(tokens_[at].data() - scan_.code().data());
  }

  static bool opens_scope(Run head) {
    return holds(head, {"namespace"}) || (head.size() > 2 && head[head.size() - 3] == "extern" && head.back() == "\"");
  }

  /// Whether the brace at `open` starts a function's body. One after another brace ends a constructor's head.
  [[nodiscard]] bool opens_body(std::size_t begin, std::size_t open) const {
    if (open > 0 && is_any(tokens_[open - 1], {")", "]", "}", "const", "noexcept"})) return true;
    const Tokens head = skeleton_of(tokens_, begin, open);
    return holds(head, {"("}) && !holds(head, {"struct", "class", "union", "enum", "namespace", "extern"});
  }

  /// The index of the name before the parameters that end this head; `end` if it does not end so.
  [[nodiscard]] std::size_t function_name(std::size_t begin, std::size_t end) const {
    std::size_t name = end;
    for (std::size_t at = begin; at < end; ++at) {
      if (tokens_[at] == "=" && tokens_[begin] != "template" && !holds(run(begin, at), {"operator"})) return end;
      if (tokens_[at] != "(") {
        if (name != end && is_any(tokens_[at], {"-", ":", "requires"})) break;
        if (is_word(tokens_[at]) && !is_any(tokens_[at], {"const", "noexcept"})) name = end;
        continue;
      }
      if (at > begin && tokens_[at - 1] != "noexcept") name = at - 1;
      at = closing(tokens_, at);
    }
    return name;
  }

  [[nodiscard]] bool self_contained(std::size_t begin, std::size_t end) const {
    int depth = 0;
    const auto& all = scan_.directives();
    for (auto d = std::ranges::lower_bound(all, begin, {}, &Directive::begin); d != all.end() && d->begin < end; ++d) {
      if (d->opens_conditional()) ++depth;
      const bool hint = d->keyword == "pragma" && is_any(d->macro(), {"unroll", "nounroll"});
      if (!hint && (depth == 0 || !(d->tests() || is_any(d->keyword, {"else", "endif"})))) return false;
      if (d->keyword == "endif") --depth;
    }
    return depth == 0;
  }

  bool add_function(std::size_t begin, std::size_t open, std::size_t close) {
    const std::size_t name = function_name(begin, open);
    if (name == open) return false;
    const Run head = run(begin, open);
    Function function{.name = tokens_[name],
                      .head = {tokens_[begin].begin(), tokens_[open].begin()},
                      .body_begin = offset(open),
                      .body_end = offset(close) + 1};
    if (const auto global = std::ranges::find(head, "__global__"); global != head.end())
      function.after_global = offset(begin + static_cast<std::size_t>(global - head.begin())) + global->size();
    function.has_bounds = gives_bounds(head);
    function.is_inline = holds(head, {"inline", "__forceinline__"});
    function.declarable = name > begin && is_word(function.name) && !is_any(tokens_[name - 1], {"::", "~"}) &&
                          !holds(head, {"static", "template", "constexpr", "consteval", "auto", "operator"});
    function.removable = self_contained(function.body_begin, function.body_end);

    std::unordered_set<std::string_view> seen;
    for (const std::string_view token : run(open, close))
      if (is_word(token) && seen.insert(token).second) function.words.push_back(token);
    for (std::size_t at = begin; at < open; ++at)
      if (at != name && is_word(tokens_[at])) out_.other_words.insert(tokens_[at]);
    out_.functions.push_back(std::move(function));
    return true;
  }

  void add_statement(std::size_t begin, std::size_t end) {
    const Run statement = run(begin, end);
    for (const std::string_view token : statement)
      if (is_word(token)) out_.other_words.insert(token);
    if (statement.empty() || is_any(statement[0], {"using", "typedef", "static_assert", "namespace"})) return;

    const Tokens skeleton = skeleton_of(tokens_, begin, end);
    const Run head = before_initialiser(skeleton);
    const auto space =
        std::ranges::find_if(head, [](auto t) { return is_any(t, {"__device__", "__managed__", "__constant__"}); });
    const bool is_type = holds(head, {"struct", "class", "union", "enum"}) && space == head.end() &&
                         !holds(skeleton, {"="}) && (statement.back() == "}" || statement.size() == 2);
    for (std::size_t at = begin + 1; is_type && at < end; ++at)
      if (tokens_[at] == "static") add_if_constant(skeleton_of(tokens_, is_word(tokens_[at - 1]) ? at - 1 : at, end));
    if (is_type || (!holds(statement, {"mutable"}) && add_if_constant(skeleton))) return;
    out_.mutable_words.insert(statement.begin(), statement.end());

    const std::size_t name = function_name(begin, end);
    const bool has_parameters = holds(head, {"(", "operator"});
    // `MACRO(x);` has no return type, and `int x(0);` a number where a parameter would start.
    const bool is_function = has_parameters && name != end && name > begin && !is_digit(tokens_[name + 2].front());
    if (!is_function && !holds(head, {"__constant__", "__shared__"})) out_.may_hold_state = true;
    if (is_function && gives_bounds(statement)) out_.bounded_elsewhere.insert(tokens_[name]);
    if (has_parameters || holds(head, {"__shared__"})) return;
    const char* code = scan_.code().data();
    const auto after_space = space == head.end() ? 0 : static_cast<std::size_t>(space->data() - code) + space->size();
    for (const std::string_view variable : declared_names(skeleton))
      out_.variables.push_back(
          {variable, {statement[0].begin(), variable.begin()}, after_space, holds(head, {"__constant__"})});
  }

  bool add_if_constant(const Tokens& skeleton) {
    const Run head = before_initialiser(skeleton);
    if (!declares_const(head)) return false;
    if (!holds(head, {"("}))
      for (const std::string_view name : declared_names(skeleton)) out_.constants.insert(name);
    return true;
  }

  const Scan& scan_;
  Tokens tokens_;
  Outline& out_;
};

} // namespace

Outline::Outline(const Scan& scan, bool heads_only) {
  Outliner outliner(scan, heads_only ? tokenize_heads(scan.code(), "static") : tokenize(scan.code(), true), *this);
  if (!outliner.read()) {
    functions.clear();
    variables.clear();
    for (const std::string_view token : tokenize(scan.code()))
      if (is_word(token)) other_words.insert(token);
    mutable_words = other_words;
    may_hold_state = true;
  }
  outliner.note_static_locals();
  may_hold_state = may_hold_state || static_local != std::string_view::npos || outliner.may_call_through_a_pointer();
  for (const Directive& directive : scan.directives()) {
    const Tokens words = tokenize(scan.code().substr(directive.begin, directive.end - directive.begin));
    other_words.insert(words.begin(), words.end());
    if (directive.keyword != "define") continue;
    mutable_words.insert(words.begin(), words.end());
    if (holds(words, {"static", "__device__", "__managed__"}) && holds(words, {";"})) may_hold_state = true;
    if (holds(words, {"static"}) &&
        !holds(words, {"const", "constexpr", "inline", "__forceinline__", "__device__", "__global__"}))
      may_hold_state = true;
  }
}

std::string_view unqualified(std::string_view name) {
  const Tokens tokens = tokenize(params::split_entry(name).name);
  std::string_view last;
  int depth = 0;
  for (const std::string_view token : tokens) {
    if (token == "<") ++depth;
    if (token == ">") --depth;
    if (depth == 0 && is_word(token)) last = token;
  }
  return last;
}

} // namespace kiln::source
