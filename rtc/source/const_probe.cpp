#include "rtc/source/const_probe.hpp"

#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

constexpr std::string_view local_prefix = "kiln_is_const_";

// A constant expression cannot copy an object that has a mutable member. The sample is a default value or else
// zeros, and a type that has neither counts as having such a member.
constexpr std::string_view definitions = R"(
template <class kiln_type> struct kiln_sample { static constexpr kiln_type kiln_value = kiln_type(); };
template <class kiln_type, class = void> struct kiln_copies { static constexpr bool kiln_value = false; };
template <bool> struct kiln_void { typedef void kiln_result; };
template <class kiln_type>
struct kiln_copies<kiln_type, typename kiln_void<(void(kiln_type(kiln_sample<kiln_type>::kiln_value)), true)>::kiln_result> {
  static constexpr bool kiln_value = true;
};
template <class kiln_type> struct kiln_bytes { char kiln_zeros[sizeof(kiln_type)]; };
template <class kiln_type> struct kiln_cast { static constexpr kiln_type kiln_value = __builtin_bit_cast(kiln_type, kiln_bytes<kiln_type>{}); };
template <class kiln_type, class = void> struct kiln_cast_copies { static constexpr bool kiln_value = false; };
template <class kiln_type>
struct kiln_cast_copies<kiln_type, typename kiln_void<(void(kiln_type(kiln_cast<kiln_type>::kiln_value)), true)>::kiln_result> {
  static constexpr bool kiln_value = true;
};
template <class kiln_type, bool = __is_trivially_copyable(kiln_type), class = void> struct kiln_casts { static constexpr bool kiln_value = false; };
template <class kiln_type>
struct kiln_casts<kiln_type, true, typename kiln_void<(void(__builtin_bit_cast(kiln_type, kiln_bytes<kiln_type>{})), true)>::kiln_result>
    : kiln_cast_copies<kiln_type> {};
template <class kiln_type, class = void> struct kiln_is_fixed : kiln_casts<kiln_type> {};
template <class kiln_type>
struct kiln_is_fixed<kiln_type, typename kiln_void<(void(kiln_type()), true)>::kiln_result> : kiln_copies<kiln_type> {};
template <class kiln_type> struct kiln_element { typedef kiln_type kiln_result; };
template <class kiln_type, decltype(sizeof 0) kiln_size> struct kiln_element<kiln_type[kiln_size]> : kiln_element<kiln_type> {};
template <class kiln_type> struct kiln_immutable { static constexpr bool kiln_value = false; };
template <class kiln_type> struct kiln_immutable<kiln_type&> { static constexpr bool kiln_value = true; };
template <class kiln_type>
struct kiln_immutable<const kiln_type> : kiln_is_fixed<typename kiln_element<kiln_type>::kiln_result> {};
)";

/// Whether the `{` that follows this head seems to open statements. A wrong guess makes the probe fail, or miss a
/// const.
bool opens_statements(std::span<const std::string_view> head, bool in_statements) {
  const auto holds = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find_first_of(head, words) != head.end();
  };
  if (!head.empty() && source::is_any(head.back(), {")", "const", "noexcept", "override"})) return true;
  return !holds({"struct", "class", "union"}) && (in_statements || holds({"("}));
}

} // namespace

ConstProbe::ConstProbe(const std::vector<Use>& uses, const ConstantNames& names) {
  for (const Use& use : uses)
    if (may_be_const(use, names) && !is_static_local(use)) globals_.push_back(use.name);
}

bool ConstProbe::is_static_local(const Use& use) { return !use.is_function && has(use.name, ")::"); }

bool ConstProbe::may_be_const(const Use& use, const ConstantNames& names) {
  if (use.is_function) return false;
  return is_static_local(use) || !names.declares_variable(use.name) ||
         std::ranges::binary_search(names.constants, source::unqualified(use.name));
}

std::string_view ConstProbe::opening() { return definitions; }

std::string ConstProbe::ending() const {
  std::string text = "template <int, bool> __global__ void kiln_is_const() {}\n";
  // An explicit instantiation may name what is private.
  for (std::size_t at = 0; at < globals_.size(); ++at)
    text += fmt::format("template __global__ void kiln_is_const<{}, kiln_immutable<decltype(::{})>::kiln_value>();\n",
                        at, globals_[at]);
  return text;
}

std::vector<Edit> ConstProbe::edits_for(const source::File& file) {
  std::vector<Edit> edits;
  if (!file.scan.names("static")) return edits;
  const std::string_view code = file.scan.code();
  const source::Tokens tokens = source::tokenize(code, true);
  std::vector<bool> in_statements{false};
  for (std::size_t at = 0, start = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "static" && in_statements.back()) {
      for (const std::string_view name : source::constants_declared(tokens, start, at))
        if (at < tokens.size())
          edits.push_back(
              replacing(code, tokens[at].substr(1),
                        fmt::format(" static char {0}{1}[1 + kiln_immutable<decltype({1})>::kiln_value]; ++{0}{1}[0];",
                                    local_prefix, name)));
      if (at == tokens.size()) break;
    }
    if (tokens[at] == "{")
      in_statements.push_back(opens_statements(std::span(tokens).subspan(start, at - start), in_statements.back()));
    if (tokens[at] == "}" && in_statements.size() > 1) in_statements.pop_back();
    if (source::is_any(tokens[at], {";", "{", "}"})) start = at + 1;
  }
  return edits;
}

void ConstProbe::drop_const(const Inspection& answer, std::vector<Use>& uses) const {
  const auto count = [&](const std::string& start) {
    return std::ranges::count_if(answer.names, [&](const std::string& name) { return name.starts_with(start); });
  };
  std::erase_if(uses, [&](const Use& use) {
    if (is_static_local(use)) {
      // Two blocks of one function may each have one of this name.
      const std::string probe = std::string(use.name).insert(use.name.rfind(':') + 1, local_prefix) + "[2]";
      return has(use.name, local_prefix) || (count(probe) != 0 && count(probe) >= count(use.name + '['));
    }
    const auto asked = std::ranges::find(globals_, use.name);
    return !use.is_function && asked != globals_.end() &&
           count(fmt::format("void kiln_is_const<{}, true>", asked - globals_.begin())) != 0;
  });
}

} // namespace kiln::rtc
