#include "rtc/diagnostics/assert_values.hpp"

#include "src/params/launch_settings.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::File;

std::size_t offset_of_line(const File& file, int line) {
  std::size_t offset = 0;
  for (; line > 1; --line) offset = std::min(file.text.find('\n', offset), file.text.size() - 1) + 1;
  return offset;
}

/// From the start of the statement that is open at `begin` to the end of the one that is open at `last`.
std::string_view statements(const File& file, std::size_t begin, std::size_t last) {
  const std::string_view code = file.scan.code();
  const std::size_t first = code.substr(0, begin).find_last_of(";{}") + 1;
  return code.substr(first, code.find(';', last) - first);
}

/// The right side of the nearest definition of `word` before `offset`; empty if there is none.
std::string_view definition_in(const File& file, std::string_view word, std::size_t offset) {
  const std::string_view code = file.scan.code();
  std::string_view found;
  for (std::size_t at = file.scan.find(word); at < offset; at = file.scan.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    const std::string_view rest = trim(code.substr(end, code.find(';', end) - end));
    if (trim(code.substr(0, at)).ends_with("define"))
      found = code.substr(end, source::line_end(code, at) - end);
    else if (rest.starts_with('=') && !rest.starts_with("=="))
      found = rest;
  }
  return found;
}

void collect_words(const Unit& unit, const File& file, std::string_view code, std::set<std::string_view>& words) {
  const auto offset = static_cast<std::size_t>(code.data() - file.scan.code().data());
  std::string_view previous;
  for (const std::string_view token : source::tokenize(code, true)) {
    const bool qualified = std::exchange(previous, token) == "::";
    if (!source::is_word(token) || !words.insert(token).second || qualified) continue;
    for (const File* other : *unit.closure) {
      const std::string_view definition = definition_in(*other, token, other == &file ? offset : other->text.size());
      if (!definition.empty()) collect_words(unit, *other, definition, words);
    }
  }
}

std::vector<std::string> keys_for(const Unit& unit, const std::set<std::string_view>& words) {
  std::vector<std::string> keys;
  for (const params::Constant& constant : unit.view.resolved.constants)
    if (constant.value && words.contains(constant.name)) keys.push_back(constant.key);

  std::vector<std::size_t> kernels = unit.view.kernels;
  std::erase_if(kernels, [&](std::size_t index) { return !words.contains(unit.kernel(index).name); });
  for (const std::size_t index : kernels.empty() ? unit.kernels : kernels) {
    const params::Kernel& kernel = unit.kernel(index);
    for (const params::Constant& constant : kernel.constants)
      if (constant.value && words.contains(constant.name)) keys.push_back(constant.key);
    for (const params::LaunchSetting& setting : params::baked_settings)
      if (std::ranges::any_of(setting.members(kernel),
                              [&](const auto& member) { return words.contains(member.first); }))
        keys.push_back(kernel.key + "." + std::string(setting.name));
  }
  return keys;
}

} // namespace

std::vector<Note> values_behind(const Unit& unit, const std::vector<std::pair<const File*, int>>& lines) {
  std::set<std::string_view> words;
  for (const auto& [file, line] : lines) {
    const std::size_t begin = offset_of_line(*file, line);
    const std::size_t check = file->scan.find("static_assert", begin);
    const std::size_t start = check < source::line_end(file->text, begin) ? check : begin;
    collect_words(unit, *file, statements(*file, start, start), words);
  }
  const Settings& settings = unit.view.settings;
  std::vector<Note> notes = params::value_notes(settings, keys_for(unit, words));
  const auto shows_warp = [](const Note& note) { return note.message.starts_with("warp_size"); };
  if (words.contains("warp_size") && std::ranges::none_of(notes, shows_warp))
    notes.push_back({.message = "warp_size = " + std::to_string(settings.target().warp_size()) + " on " +
                                settings.target().name()});
  return notes;
}

} // namespace kiln::rtc
