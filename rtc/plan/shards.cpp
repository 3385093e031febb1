#include "rtc/plan/shards.hpp"

#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

constexpr std::size_t most_shards = 16;

/// Whether the `static` at the start of this code is surely that of a function, or of what no kernel can write.
bool is_harmless(std::string_view code, bool has_mutable) {
  const std::string_view head = code.substr(0, code.find_first_of(";{=#"));
  const source::Tokens words = source::tokenize(head);
  const auto holds = [&](std::initializer_list<std::string_view> any) {
    return std::ranges::find_first_of(words, any) != words.end();
  };
  const bool has_body = code.substr(head.size()).starts_with('{') && holds({"("}) && words.size() > 2 &&
                        source::is_any(words.back(), {")", "const", "noexcept"});
  return has_body || holds({"inline", "__forceinline__", "__global__", "__shared__", "operator"}) ||
         (holds({"constexpr"}) && !has_mutable);
}

/// As in `table[4] = {`.
bool seems_to_have_tables(const source::File* file) {
  const std::string_view code = file->scan.code();
  for (std::size_t at = code.find('{'); at != code.npos; at = code.find('{', at + 1))
    if (const std::size_t last = code.substr(0, at).find_last_not_of(" \t\r\n=");
        last != code.npos && code[last] == ']')
      return true;
  return false;
}

} // namespace

std::vector<std::vector<std::size_t>> shard(const params::Resolved& resolved, const source::Closure& closure,
                                            const std::vector<std::size_t>& kernels, bool has_libraries) {
  std::map<std::string_view, std::size_t> sizes;
  for (const source::File* file : closure) {
    const source::Outline& outline = file->outline();
    if (outline.instantiates || std::ranges::any_of(outline.variables, &source::Variable::after_device))
      return {kernels};
    for (const source::Function& function : outline.functions)
      if (function.is_kernel && !function.is_qualified) sizes[function.name] += function.size();
  }
  std::vector<std::pair<std::size_t, std::size_t>> by_size;
  for (const std::size_t index : kernels) {
    const auto size = sizes.find(source::unqualified(resolved.kernels[index].entry));
    if (size == sizes.end()) return {kernels}; // Made by a macro: every shard would compile it.
    by_size.emplace_back(size->second, index);
  }
  std::ranges::sort(by_size, std::greater{});
  // Each shard parses the source, and twice if its variables have to be inspected.
  const bool may_be_inspected =
      may_have_static_locals(closure, has_libraries) || std::ranges::any_of(closure, seems_to_have_tables);
  const std::size_t fewest_in_a_shard = may_be_inspected ? 8 : 5;
  std::vector<std::vector<std::size_t>> shards(std::min(most_shards, kernels.size() / fewest_in_a_shard));
  std::vector<std::size_t> loads(shards.size());
  for (const auto& [size, index] : by_size) {
    const auto lightest = static_cast<std::size_t>(std::ranges::min_element(loads) - loads.begin());
    loads[lightest] += size;
    shards[lightest].push_back(index);
  }
  for (std::vector<std::size_t>& each : shards) std::ranges::sort(each);
  return shards;
}

bool may_have_static_locals(const source::Closure& closure, bool has_libraries) {
  const auto names_it = [](const auto& macro) { return has(macro.second, "static"); };
  if (has_libraries || std::ranges::any_of(closure.options.macros, names_it)) return true;
  const bool has_mutable = closure.names("mutable");
  for (const source::File* file : closure) {
    const source::Scan& scan = file->scan;
    for (std::size_t at = scan.find("static"); at != std::string::npos; at = scan.find("static", at + 1)) {
      // A macro's text ends with its line.
      const auto directive = std::ranges::lower_bound(scan.directives(), at, {}, &source::Directive::end);
      const bool in_macro = directive != scan.directives().end() && directive->begin < at;
      if (!is_harmless(scan.code().substr(at, in_macro ? directive->end - at : std::string::npos), has_mutable))
        return true;
    }
  }
  return false;
}

} // namespace kiln::rtc
