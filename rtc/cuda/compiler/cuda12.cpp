#include "rtc/cuda/compiler/cuda12.hpp"

#include "src/support/text.hpp"

#include <algorithm>
#include <filesystem>

namespace kiln::rtc::cuda {
namespace {

/// A source set names headers in angle brackets only, and only in directives that have the word "include".
std::string with_header_renamed(std::string_view text, const std::string& from, const std::string& to) {
  std::string result;
  for (const std::string_view line : split(text, '\n')) {
    const bool names_headers = trim(line).starts_with('#') && line.find("include") != std::string_view::npos;
    result += names_headers ? replace_all(std::string(line), '<' + from + '>', '<' + to + '>') : line;
    result += '\n';
  }
  return result;
}

} // namespace

SourceSet without_name_clashes(SourceSet source) {
  for (SourceFile& header : source.headers) {
    const auto has_namesake = [&](const std::filesystem::path& folder) {
      std::error_code ignored;
      return std::filesystem::exists(folder / "cuda/std/detail/libcxx/include" / header.name, ignored);
    };
    // The C headers keep their names, because <cuda.h> needs them.
    if (header.name.ends_with(".h") || std::ranges::none_of(source.codegen.toolchain.header_dirs, has_namesake))
      continue;
    const std::string name = std::string(renamed_prefix) + header.name;
    source.text = with_header_renamed(source.text, header.name, name);
    for (SourceFile& file : source.headers) file.text = with_header_renamed(file.text, header.name, name);
    header.name = name;
  }
  return source;
}

bool asks_for_headers(const SourceSet& source) {
  return std::ranges::any_of(
      source.headers, [](const SourceFile& file) { return file.text.find("__has_include") != std::string::npos; });
}

bool includes_cub(const SourceSet& source) {
  return std::ranges::any_of(source.headers,
                             [](const SourceFile& file) { return !file.is_builtin && has(file.text, "<cub/"); });
}

} // namespace kiln::rtc::cuda
