#include "src/params/names.hpp"

#include "src/json/encoding.hpp"
#include "src/params/model.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

// clang-format off
constexpr auto keywords = std::to_array<std::string_view>({
    "alignas", "alignof", "and", "and_eq", "asm", "auto", "bitand", "bitor", "bool", "break", "case", "catch", "char",
    "char16_t", "char32_t", "char8_t", "class", "co_await", "co_return", "co_yield", "compl", "concept", "const",
    "const_cast", "consteval", "constexpr", "constinit", "continue", "decltype", "default", "delete", "do", "double",
    "dynamic_cast", "else", "enum", "explicit", "export", "extern", "false", "float", "for", "friend", "goto", "if",
    "inline", "int", "long", "mutable", "namespace", "new", "noexcept", "not", "not_eq", "nullptr", "operator", "or",
    "or_eq", "private", "protected", "public", "register", "reinterpret_cast", "requires", "return", "short", "signed",
    "sizeof", "static", "static_assert", "static_cast", "struct", "switch", "template", "this", "thread_local", "throw",
    "true", "try", "typedef", "typeid", "typename", "typeof", "union", "unsigned", "using", "virtual", "void",
    "volatile", "wchar_t", "while", "xor", "xor_eq"});
// clang-format on
static_assert(std::ranges::is_sorted(keywords));

constexpr auto compilers_names =
    std::to_array<std::string_view>({"NULL", "NAN", "INFINITY", "EOF", "errno", "linux", "unix", "defined"});

constexpr std::size_t longest_cpp_name = 2000;

/// Identifiers and `::` at the outer level, with `outer_extras`; numbers and arithmetic too between angle brackets.
std::string cpp_name_fault(std::string_view text, std::string_view outer_extras) {
  if (text.size() > longest_cpp_name) return "it is longer than the limit of " + std::to_string(longest_cpp_name);
  if (text.empty() || (!starts_identifier(text[0]) && text[0] != ':')) return "it does not start with a name";
  if (text.find("_Pragma") != std::string_view::npos) return "it cannot hold '_Pragma'";
  std::string open;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view extras = open.empty() ? outer_extras : " *&,+-()[]";
    if (text.substr(i).starts_with("::") && !text.substr(i).starts_with(":::")) {
      ++i;
    } else if (c == '<' || (c == '(' && !open.empty())) {
      open += c;
    } else if (c == '>' || c == ')') {
      if (!open.ends_with(c == '>' ? '<' : '(')) return "its brackets do not match";
      open.pop_back();
    } else if (!continues_identifier(c) && extras.find(c) == std::string_view::npos) {
      return "it cannot hold " + quote(text.substr(i, 1)) + " there";
    }
  }
  if (text.ends_with(':')) return "it ends with '::'";
  return open.empty() ? "" : "its brackets do not match";
}

} // namespace

std::string identifier_fault(std::string_view name) {
  if (name.size() > longest_name) return "it is longer than the limit of " + std::to_string(longest_name);
  if (name.empty() || !starts_identifier(name[0]) || !std::ranges::all_of(name, continues_identifier))
    return "a name becomes a C++ identifier: ASCII letters, digits and '_', with no digit first";
  if (std::ranges::binary_search(keywords, name)) return "it is a C++ keyword";
  if (name.starts_with("kiln_") || name.starts_with("KILN_")) return "names that start with 'kiln_' are kiln's own";
  const bool is_reserved =
      name.starts_with("__") || (name.size() > 1 && name[0] == '_' && name[1] >= 'A' && name[1] <= 'Z');
  return is_reserved || std::ranges::count(compilers_names, name) != 0 ? "compilers reserve it" : "";
}

std::string entry_fault(std::string_view entry) {
  const auto [name, parameters] = split_entry(entry);
  std::string fault = cpp_name_fault(name, "");
  // Parameters may hold what template arguments may.
  return !fault.empty() || !parameters ? fault : cpp_name_fault("f<(" + std::string(*parameters) + ")>", "");
}

Entry split_entry(std::string_view entry) {
  if (!entry.ends_with(')')) return {entry};
  int depth = 0;
  for (std::size_t at = entry.size(); at-- > 0;) {
    depth += static_cast<int>(entry[at] == ')') - static_cast<int>(entry[at] == '(');
    if (depth == 0) return {trim(entry.substr(0, at)), entry.substr(at + 1, entry.size() - at - 2)};
  }
  return {entry};
}

std::string instance_name(std::string_view name, std::string_view arguments) {
  std::string text = std::string(name) + '<';
  bool after_space = false;
  for (const char c : arguments) {
    const bool parts_words = (continues_identifier(c) && continues_identifier(text.back())) ||
                             (c == text.back() && has("+-&", std::string_view(&c, 1)));
    if (c != ' ' && (text.back() == ',' || (after_space && parts_words))) text += ' ';
    if (c != ' ') text += c;
    after_space = c == ' ';
  }
  return text + '>';
}

std::string type_name_fault(std::string_view type) { return cpp_name_fault(type, " *"); }

std::string tidy_spaces(std::string_view text) {
  std::string tidy;
  for (const char c : trim(text))
    if (c != ' ' || !tidy.ends_with(' ')) tidy += c;
  return tidy;
}

} // namespace kiln::params
