#include "rtc/cuda/ir/paths.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <functional>

namespace kiln::rtc::cuda {
namespace {

/// PTX spells the strings of a debugger's tables as lists of numbers. `edit` gets the bytes, and keeps their length.
std::string with_tables_edited(std::string ptx, const std::function<std::string(std::string)>& edit) {
  const std::size_t start = ptx.find(".section\t.debug_");
  if (start == std::string::npos) return ptx;
  std::vector<std::string_view> numbers;
  std::string bytes;
  for (const std::string_view line : split(std::string_view(ptx).substr(start), '\n')) {
    if (!trim(line).starts_with(".b8 ")) continue;
    for (const std::string_view item : split(trim(line).substr(4), ','))
      bytes += static_cast<char>(leading_number<unsigned char>(numbers.emplace_back(trim(item))));
  }
  const std::string edited = edit(bytes);
  std::string text;
  const auto* rest = std::string_view(ptx).begin();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (edited.at(at) == bytes[at]) continue;
    text.append(rest, numbers[at].begin()).append(std::to_string(static_cast<unsigned char>(edited[at])));
    rest = numbers[at].end();
  }
  return text.append(rest);
}

std::string as_slashes(std::string bytes, const std::string& folder) {
  return replace_all(std::move(bytes), folder, std::string(folder.size(), '/'));
}

} // namespace

std::string ptx_without_folder(const std::string& ptx, const std::string& folder) {
  if (folder.size() <= 1) return ptx;
  return with_tables_edited(replace_all(ptx, " \"" + folder + '/', " \""),
                            [&](std::string bytes) { return as_slashes(std::move(bytes), folder); });
}

std::string cubin_without_folder(std::string cubin, const std::string& folder) {
  if (folder.size() <= 1 || !has(cubin, folder)) return cubin;
  // A kernel's own data may hold the same text.
  for (const ElfFile file(cubin); const ElfFile::Section& section : file.sections)
    if (has(section.name, "debug") && !section.bytes.empty())
      std::ranges::copy(as_slashes(std::string(section.bytes), folder),
                        cubin.begin() + (section.bytes.data() - cubin.data()));
  return cubin;
}

std::string without_path_hashes(std::string ptx, std::size_t name_length) {
  const auto cleared = [after = fmt::format("_{}_kiln_", name_length)](std::string text) {
    constexpr std::size_t digits = 8;
    for (std::size_t at = text.find(after, digits); at != std::string::npos; at = text.find(after, at + 1))
      if (text.find_first_not_of("0123456789abcdef", at - digits) == at) text.replace(at - digits, digits, digits, '0');
    return text;
  };
  return with_tables_edited(cleared(std::move(ptx)), cleared);
}

} // namespace kiln::rtc::cuda
