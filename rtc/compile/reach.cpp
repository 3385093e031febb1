#include "rtc/compile/reach.hpp"

#include "src/source/lexer.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

constexpr std::size_t smallest_worth_trimming = std::size_t{32} * 1024;

bool is_sibling(const Unit& unit, const source::Function& function) {
  const auto is_this = [&](std::size_t index) {
    return source::unqualified(unit.kernel(index).entry) == function.name;
  };
  // Most of a large header's functions are inline, and that is quick to see.
  if (!function.removable || (function.is_inline && function.after_global == 0)) return false;
  return std::ranges::any_of(unit.siblings, is_this) && std::ranges::none_of(unit.kernels, is_this) &&
         (function.after_global != 0 || unit.closure->has_macro_for(function.head, "__global__"));
}

bool may_go_unused(const source::Function& function) {
  // The language calls these by itself, for range-for and structured bindings.
  return function.is_inline && function.declarable && function.removable && function.after_global == 0 &&
         function.name != "begin" && function.name != "end" && function.name != "get";
}

std::size_t size_of(const source::Function& function) { return function.body_end - function.body_begin; }

} // namespace

Reach::Reach(const Unit& unit) {
  if (unit.is_full()) {
    for (const source::File* file : *unit.closure) bytes += file->text.size();
    return;
  }
  std::unordered_multimap<std::string_view, const source::Function*> unreached;
  std::vector<std::string_view> words;
  for (const source::File* file : *unit.closure) {
    bytes += file->text.size();
    words.insert(words.end(), file->outline().other_words.begin(), file->outline().other_words.end());
    for (const source::Function& function : file->outline().functions) {
      if (is_sibling(unit, function)) {
        siblings.insert(&function);
        bytes -= size_of(function);
      } else if (may_go_unused(function)) {
        unreached.emplace(function.name, &function);
      } else {
        words.insert(words.end(), function.words.begin(), function.words.end());
      }
    }
  }
  // The host's linker would let a missing body pass, and the bodies' uses of __COUNTER__ number the others'.
  if (unit.view.settings.target().backend() == Backend::cpu || bytes < smallest_worth_trimming || !unit.may_be_cut() ||
      unit.closure->names("__COUNTER__"))
    return;

  while (!words.empty()) {
    const auto [first, last] = unreached.equal_range(words.back());
    words.pop_back();
    for (auto at = first; at != last; ++at)
      words.insert(words.end(), at->second->words.begin(), at->second->words.end());
    unreached.erase(first, last);
  }
  std::size_t saved = 0;
  for (const auto& [name, function] : unreached) saved += size_of(*function);
  if (saved < smallest_worth_trimming) return;
  bytes -= saved;
  for (const auto& [name, function] : unreached) unused.insert(function);
  for (const source::File* file : *unit.closure)
    if (std::ranges::any_of(file->outline().functions,
                            [&](const auto& function) { return unused.contains(&function); }))
      trimmed_files.push_back(file);
}

} // namespace kiln::rtc
