#include "rtc/hip/compiler/log.hpp"

#include "rtc/backend/elf.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::hip {
namespace {

/// Notes and quoted source, which is indented or starts with its line number, belong to the diagnostic above.
bool opens_diagnostic(std::string_view line) {
  const std::size_t after_number = line.find_first_not_of(" 0123456789");
  if (after_number == std::string_view::npos || line[after_number] == '|') return false;
  return has(line, "error: ") || has(line, "warning: ") || has(line, "remark: ");
}

bool is_noise(std::string_view line) {
  return line.empty() || has(line, " generated when compiling for ") || line.starts_with("In file included from ") ||
         line.starts_with("Error: Failed to ");
}

std::string_view advice_for(std::string_view line) {
  constexpr std::array nvidia_only{"'cub/", "'thrust/", "'cuda/", "'nv/", "'mma.h", "'cooperative_groups/", "'curand"};
  if (has(line, "' file not found") && std::ranges::any_of(nvidia_only, [&](auto* name) { return has(line, name); }))
    return R"(: it is one of NVIDIA's, which HIP lacks; give the kernel "backends": ["cuda"] in the defaults file)";
  if ((has(line, "constraint '") && has(line, "' in asm")) || has(line, "error: invalid instruction"))
    return R"(; if this is PTX, give the kernel "backends": ["cuda"] in the defaults file)";
  return "";
}

} // namespace

bool dropped_waves(std::string_view log, std::string_view symbol) {
  return has(log, fmt::format("'amdgpu-waves-per-eu' in '{}'", symbol));
}

std::string readable_log(std::string_view log) {
  std::string text;
  for (const std::string_view line : split(log, '\n')) {
    const bool opens = opens_diagnostic(line);
    if (is_noise(line)) continue;
    text += opens ? replace_all(std::string(line), "fatal error: ", "error: ").append(advice_for(line)) : line;
    text += '\n';
  }
  return without_temporary_folders(text);
}

std::string readable_link_log(std::string_view log) {
  std::string text;
  for (const std::string_view line : split(log, '\n')) {
    const auto after = [&](std::string_view words) { return line.substr(line.find(words) + words.size()); };
    const auto twice = [&](std::string_view name) {
      text += "error: '" + demangle_symbol(name) + "' is defined in more than one of the linked sources\n";
    };
    if (has(line, "error: undefined ") && has(line, " symbol: "))
      text += never_defined(after(" symbol: "));
    else if (has(line, "duplicate symbol: "))
      twice(after("duplicate symbol: "));
    else if (has(line, "Linking globals named '"))
      twice(split(after("Linking globals named '"), '\'').front());
    else if (!has(line, "command failed with exit code") && !line.starts_with(">>>"))
      text.append(line).append("\n");
  }
  return readable_log(text);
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
