#include "rtc/tune/output/override_file.hpp"

#include "rtc/tune/output/json_edit.hpp"
#include "rtc/tune/output/text.hpp"
#include "src/json/encoding.hpp"
#include "src/json/reader.hpp"
#include "src/source/destination.hpp"
#include "src/support/lists.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "src/target/selector.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::tuning {
namespace {

DecodedText content_of(const std::filesystem::path& file) {
  DecodedText content;
  if (std::filesystem::is_regular_file(file))
    content = decode_text(read_text_file(file, "override file"), file.string());
  if (trim(content.text).empty()) content.text = "{}\n";
  return content;
}

/// The member of `targets` or `tuned` for a selector, however the file spells it.
const json::Node* section_in(const json::Node& root, const char* part, const std::string& selector) {
  const json::Node* sections = root.find(part);
  if (sections == nullptr) return nullptr;
  const auto found = std::ranges::find_if(sections->children, [&](const json::Node& section) {
    return Selector::is_valid(section.key) && Selector(section.key).text() == Selector(selector).text();
  });
  return found == sections->children.end() ? nullptr : &*found;
}

bool has_stale_record(const std::filesystem::path& file, const Tuned& tuned) {
  const json::Node root = json::parse(content_of(file).text, file.string());
  const json::Node* record = section_in(root, "tuned", tuned.selector);
  const auto differs = [&](const char* key, const std::string& now) {
    const json::Node* then = record->find(key);
    return then != nullptr && then->text != now;
  };
  return record != nullptr &&
         (differs("device", tuned.device) || differs("compiler", tuned.compiler) || differs("source", tuned.source));
}

DecodedText merged(const std::filesystem::path& file, const Tuned& tuned) {
  const std::string name = file.string();
  DecodedText content = content_of(file);
  const json::Node root = json::parse(content.text, name);
  const auto set = [&](const char* part, const std::string& key, const std::string& literal) {
    const json::Node* section = section_in(root, part, tuned.selector);
    const std::string& selector = section == nullptr ? tuned.selector : section->key;
    content.text = with_member(std::move(content.text), name, {part, selector, key}, literal);
  };
  if (tuned.improved)
    for (const auto& [key, value] : tuned.values) set("targets", key, json_literal(value));
  for (const auto& [key, variants] : tuned.variants) {
    const std::vector<std::string> lines = transformed(variants, &params::Variant::json);
    const std::string end = line_end_of(content.text);
    set("targets", key,
        lines.empty() ? "[]" : fmt::format("[{0}        {1}{0}      ]", end, join(lines, ',' + end + "        ")));
  }
  set("tuned", "device", json_literal(tuned.device));
  set("tuned", "compiler", json_literal(tuned.compiler));
  set("tuned", "source", json_literal(tuned.source));
  if (tuned.improved) {
    set("tuned", "gain", fmt::format("{:.3f}", tuned.gain));
    set("tuned", "evaluations", std::to_string(tuned.evaluations));
  }
  return content;
}

/// The tunable values of the selector's section that this search did not vary.
std::vector<std::string> left_untuned(const Settings& applied, const std::string& file, const Tuned& tuned) {
  std::vector<std::string> names;
  for (const Parameter& parameter : applied.parameters())
    if (parameter.tune && !tuned.values.contains(parameter.name) && parameter.origin.where.file == file &&
        parameter.origin.selector == Selector(tuned.selector).text())
      names.push_back(parameter.name);
  return names;
}

} // namespace

std::string selector_for(const Target& target) {
  const std::string variant = target.architecture() + ":warp64";
  return target.name() == variant ? variant : target.architecture();
}

bool has_content(const std::filesystem::path& file) {
  return std::filesystem::is_regular_file(file) && !trim(read_text_file(file, "override file")).empty();
}

void check_mergeable(const std::filesystem::path& file, const Settings& settings, const Tuned& tuned) {
  check_writable(file);
  // As it stands first, so that an error of the user's has the line that they see.
  if (has_content(file)) Settings(settings).apply_file(file);
  Settings(settings).apply_text(merged(file, tuned).text, file.string());
}

bool confirms_stale_values(const std::filesystem::path& file, const Settings& settings, const Tuned& tuned) {
  if (!has_stale_record(file, tuned)) return false;
  const Settings applied = Settings(settings).apply_file(file);
  return std::ranges::all_of(tuned.values, [&](const auto& entry) {
    const Parameter parameter = applied.parameter(entry.first);
    return parameter.value.value_or(parameter.origin.expression) == entry.second;
  });
}

std::vector<Diagnostic> merge_into_file(const std::filesystem::path& file, const Settings& settings,
                                        const Tuned& tuned) {
  // Searches on other devices may end at the same time, and merge into the same file.
  const Descriptor folder(::open(folder_above(file).c_str(), O_RDONLY | O_CLOEXEC));
  for (int tries = 0; tries < 200 && ::flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries)
    ::usleep(10'000);

  const DecodedText content = merged(file, tuned);
  Settings applied(settings.program(), settings.target());
  applied.apply_text(content.text, file.string());
  const bool was_stale = has_stale_record(file, tuned);
  write_file(file, encode_text(content.text, content.encoding));

  std::vector<Diagnostic> notices;
  if (const std::vector<std::string> others = left_untuned(applied, file.string(), tuned); was_stale && !others.empty())
    notices.push_back({.where = {.file = file.string()},
                       .message = "the record is now of this search, which did not vary " + abridge(others) +
                                  "; those values are stale still, so tune them too",
                       .key = "tuned"});
  for (const auto& [name, value] : tuned.values)
    if (const Parameter parameter = applied.parameter(name); parameter.value && *parameter.value != value)
      notices.push_back({.where = parameter.origin.where,
                         .message = fmt::format("{} = {} wins over the tuned {} under \"{}\"", name,
                                                parameter.value->text(), value.text(), tuned.selector),
                         .key = name});
  return notices;
}

} // namespace kiln::tuning
