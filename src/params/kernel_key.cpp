#include "src/params/kernel_key.hpp"

#include "src/params/defaults.hpp"
#include "src/support/digest.hpp"
#include "src/support/text.hpp"

namespace kiln::params {
namespace {

/// Those of the kernel, of lambdas, and of the functions around them.
std::string without_parameters(std::string_view name) {
  std::string rest;
  int depth = 0;
  for (const char c : name) {
    const bool follows_a_name = !rest.empty() && (continues_identifier(rest.back()) || has(">)", {&rest.back(), 1}));
    if (c == '(' && (depth > 0 || follows_a_name))
      ++depth;
    else if (depth > 0)
      depth -= c == ')' ? 1 : 0;
    else
      rest += c;
  }
  return rest;
}

std::string without_namespaces(std::string_view name) {
  std::string rest;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool ends_a_scope = name.substr(at).starts_with("::");
    while (ends_a_scope && !rest.empty() && continues_identifier(rest.back())) rest.pop_back();
    if (ends_a_scope)
      ++at;
    else
      rest += name[at];
  }
  return rest;
}

} // namespace

std::string identifier_from(std::string_view text) {
  std::string name;
  for (const char c : text)
    if (continues_identifier(c) || (!name.empty() && !name.ends_with('_'))) name += continues_identifier(c) ? c : '_';
  return text.ends_with('_') ? name : name.substr(0, name.find_last_not_of('_') + 1);
}

std::string key_for(std::string_view name) {
  constexpr std::size_t longest = 120;
  constexpr std::size_t digits = 6;
  if (constexpr std::string_view result = "void "; name.starts_with(result)) name.remove_prefix(result.size());
  // A lambda is known by the function that it stands in, which for a call operator is its class.
  std::string text = replace_all(without_parameters(name), " const::", "::");
  text = replace_all(replace_all(text, "::operator::", "::"), "::{lambda#", " lambda");
  std::string key = identifier_from(without_namespaces(text));
  if (key.size() > longest) key = key.substr(0, longest - digits - 1) + '_' + Digest::of(key).hex().substr(0, digits);
  return kernel_name_fault(key).empty() && key != "max_registers" ? key : "kernel_" + key;
}

} // namespace kiln::params
