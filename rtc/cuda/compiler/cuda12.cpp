#include "rtc/cuda/compiler/cuda12.hpp"

#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

/// A job names headers in angle brackets only, and only in directives that have the word "include".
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

Job without_name_clashes(Job job) {
  for (JobFile& header : job.headers) {
    const auto has_namesake = [&](const std::filesystem::path& folder) {
      std::error_code ignored;
      return std::filesystem::exists(folder / "cuda/std/detail/libcxx/include" / header.name, ignored);
    };
    // The C headers keep their names, because <cuda.h> needs them.
    if (header.name.ends_with(".h") || std::ranges::none_of(job.toolchain.header_dirs, has_namesake)) continue;
    const std::string name = std::string(renamed_prefix) + header.name;
    job.source = with_header_renamed(job.source, header.name, name);
    for (JobFile& file : job.headers) file.text = with_header_renamed(file.text, header.name, name);
    header.name = name;
  }
  return job;
}

std::string shared_memory_error(const Target& target, const std::string& entry, int bytes) {
  const int most = limits_of(target).static_shared_per_block;
  // A variant such as sm_90a may have more.
  if (bytes <= most || target.name() != target.architecture()) return "";
  return fmt::format("error: {} uses too much shared data: {} bytes of static shared memory, and {} allows {}", entry,
                     bytes, target.name(), most);
}

bool asks_for_headers(const Job& job) {
  return std::ranges::any_of(job.headers,
                             [](const JobFile& file) { return file.text.find("__has_include") != std::string::npos; });
}

bool includes_cub(const Job& job) {
  return std::ranges::any_of(job.headers,
                             [](const JobFile& file) { return !file.is_builtin && has(file.text, "<cub/"); });
}

} // namespace kiln::rtc::cuda
