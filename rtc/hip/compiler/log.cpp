#include "rtc/hip/compiler/log.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::hip {
namespace {

bool is_noise(std::string_view line) {
  return line.empty() || has(line, " generated when compiling for ") || line.starts_with("In file included from ") ||
         line.starts_with("Error: Failed to ");
}

} // namespace

bool dropped_waves(std::string_view log, std::string_view symbol) {
  return has(log, fmt::format("'amdgpu-waves-per-eu' in '{}'", symbol));
}

std::string readable_log(std::string_view log) {
  std::string text;
  for (const std::string_view line : split(log, '\n'))
    if (!is_noise(line)) text.append(line).append("\n");
  return without_temporary_folders(text);
}

std::string without_temporary_folders(std::string text) {
  constexpr std::string_view marker = "/comgr-";
  for (std::size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1)) {
    const std::size_t slash = std::min(text.find('/', at + 1), text.size());
    const std::string_view rest = std::string_view(text).substr(slash);
    if (!rest.starts_with("/include/") && !rest.starts_with("/input/")) continue;
    const std::size_t start = text.find_last_of(" \n'\"(", at) + 1; // 0 if there is none.
    text.erase(start, text.find('/', slash + 1) + 1 - start);
    at = start;
  }
  return text;
}

} // namespace kiln::rtc::hip
