#include "src/support/places.hpp"

#include "src/support/process.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln {
namespace {

namespace fs = std::filesystem;

fs::path working_folder() {
  std::error_code removed;
  return fs::current_path(removed);
}

struct Start {
  fs::path folder = working_folder();
  std::vector<std::string> variables = whole_environment();
};

const Start& start() {
  static const auto* const found = new Start; // It outlives main, as kiln's objects may.
  return *found;
}

[[gnu::constructor]] void note_the_start() { (void)start(); }

fs::path anchored_for(const char* variable, const std::string& value, const fs::path& path) {
  if (path.is_absolute()) return path;
  const bool is_unchanged = std::ranges::count(start().variables, variable + ("=" + value)) != 0;
  return (is_unchanged ? start().folder : working_folder()) / path;
}

} // namespace

std::optional<fs::path> path_in_variable(const char* variable) {
  const std::optional<std::string> value = environment(variable);
  return value ? std::optional(anchored_for(variable, *value, *value)) : std::nullopt;
}

std::vector<fs::path> paths_in_variable(const char* variable) {
  const std::string value = environment(variable).value_or("");
  std::vector<fs::path> places;
  for (const std::string_view entry : split(value, ':'))
    if (!entry.empty()) places.push_back(anchored_for(variable, value, entry));
  return places;
}

} // namespace kiln
