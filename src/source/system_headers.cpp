#include "src/source/system_headers.hpp"

#include "src/support/input.hpp"
#include "src/support/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace kiln::source {
namespace {

/// Through a symbolic link, `a/../b` is not `b`.
std::string normal(const std::string& path) {
  if (!has(path, "./")) return path;
  std::error_code ignored;
  return has(path, "../") ? std::filesystem::weakly_canonical(path, ignored)
                          : std::filesystem::path(path).lexically_normal();
}

std::string header_text(const std::string& path) { return read_start(path, input::source.bytes); }

} // namespace

bool SystemHeaders::exists(std::string_view folder, const std::string& name) {
  const std::string path = std::string(folder) + '/' + name;
  for (std::size_t end = folder.size(); end != std::string::npos;) {
    end = path.find('/', end + 1);
    const auto [known, is_new] = exists_.try_emplace(path.substr(0, end));
    if (is_new) known->second = ::access(known->first.c_str(), F_OK) == 0;
    if (is_new && !known->second) absent_.insert(known->first);
    if (!known->second) return false;
  }
  return true;
}

void SystemHeaders::look_up(const HeaderName& header, const Includer& from, bool is_has_include) {
  const auto is_in = [&](std::string_view folder) {
    if (!exists(folder, header.name)) return false;
    const std::string path = std::string(folder) + '/' + header.name;
    found_[path] |= is_has_include;
    if (includers_.try_emplace(normal(path), from).second) unread_.push_back(path);
    return true;
  };
  if (header.name.empty() || (from.path.empty() && !header.next && left_out_.contains(header.name))) return;
  if (header.name.starts_with('/')) return (void)is_in("");
  const std::string_view own_folder = std::string_view(from.path).substr(0, from.path.rfind('/'));
  if (header.quoted && !header.next && !from.path.empty() && is_in(own_folder)) return;
  if (!from.path.empty() && !header.next && header.name.find("..") == std::string::npos)
    asked_[from.path].push_back(header.name);
  for (const std::string& folder : folders_)
    if (is_in(folder) && !header.next) return;
}

void SystemHeaders::note_macros(const std::string& path, const Directive& directive) {
  if (directive.keyword == "define") {
    const std::string macro(directive.macro());
    const auto header = HeaderName::parse(std::string_view(directive.rest).substr(macro.size()));
    if (header) {
      values_[macro].push_back(*header);
      for (const auto& [from, is_has_include] : uses_[macro]) look_up(*header, from, is_has_include);
    }
  }
  for (const auto& [offset, length] : directive.header_macros) {
    const std::string macro = directive.rest.substr(offset, length);
    const auto& [from, is_has_include] =
        uses_[macro].emplace_back(Includer{path, directive.begin}, !directive.includes());
    for (const HeaderName& header : values_[macro]) look_up(header, from, is_has_include);
  }
}

void SystemHeaders::scan(const std::string& path, std::string_view text) {
  const Scan scanned(text);
  for (const Directive& directive : scanned.directives()) {
    for (const HeaderName& header : directive.headers)
      look_up(header, {path, directive.begin, header.name}, !directive.includes());
    if (directive.includes() && directive.headers.empty() && has(directive.rest, "(")) may_miss_some_ = true;
    note_macros(path, directive);
  }
}

void SystemHeaders::read_found() {
  while (!unread_.empty())
    for (const std::string& path : std::exchange(unread_, {})) scan(path, header_text(path));
}

void SystemHeaders::read_text(std::string_view text, bool deep) {
  scan("", text);
  if (deep) read_found();
}

void SystemHeaders::follow(const std::string& name) {
  look_up({name}, {.name = name}, false);
  read_found();
}

void SystemHeaders::read_file(const std::string& path) {
  scan(path, header_text(path));
  // A macro may have named it, by its place in any of the folders.
  for (const std::string& folder : folders_)
    if (path.size() > folder.size() && path.starts_with(folder) && path[folder.size()] == '/')
      look_up({path.substr(folder.size() + 1)}, {}, false);
}

std::string SystemHeaders::asked(const std::vector<std::string>& askers) const {
  std::set<std::string_view> names;
  for (const auto& [path, own] : asked_)
    if (std::ranges::any_of(askers, [&, &file = path](const std::string& folder) {
          return file.starts_with(folder) || file.starts_with(normal(folder));
        }))
      names.insert(own.begin(), own.end());
  std::string text;
  for (const std::string_view name : names) text.append(name).append("\n");
  return text;
}

std::pair<std::vector<Location>, std::string> SystemHeaders::include_chain(const std::string& path) const {
  std::vector<Location> way;
  for (auto at = includers_.find(normal(path)); at != includers_.end(); at = includers_.find(normal(at->second.path))) {
    const Includer& includer = at->second;
    if (includer.path.empty()) return {way, includer.name};
    const std::string text = header_text(includer.path).substr(0, includer.offset);
    way.push_back({includer.path, 1 + static_cast<int>(std::ranges::count(text, '\n'))});
  }
  return {};
}

} // namespace kiln::source
