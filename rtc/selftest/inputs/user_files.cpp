#include "rtc/selftest/inputs/user_files.hpp"

#include "src/source/lexer.hpp"
#include "src/support/input.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

namespace kiln::selftest {
namespace {

bool is_toolkit_file(const std::filesystem::path& path) {
  // By name first, because the PTX may come from a machine whose toolkit is not here.
  constexpr std::array marks{"/usr/include/", "/usr/lib/",     "/usr/local/cuda", "/opt/cuda/",
                             "/opt/rocm",     "/include/crt/", "/include/cccl/",  "-linux/include/"};
  if (std::ranges::any_of(marks, [&](const char* mark) { return path.native().find(mark) != std::string::npos; }))
    return true;
  std::error_code ignored;
  for (auto folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path())
    if (std::filesystem::exists(folder / "cuda_runtime_api.h", ignored)) return true;
  return false;
}

} // namespace

UserFile::UserFile(std::string shown, std::string_view text) : shown_(std::move(shown)) {
  if (text.find("kiln:") == std::string_view::npos) return;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (const std::string_view rule = source::allowed_rule(line); !rule.empty()) allowed_.emplace(number, rule);
  }
}

bool UserFile::allows(std::string_view rule, int line) const {
  const auto at = allowed_.find(line);
  return at != allowed_.end() && at->second == rule;
}

void UserFiles::add(const std::string& path, const std::string& shown, std::string_view text) {
  std::optional<UserFile>& file = files_[std::filesystem::path(path).lexically_normal()];
  if (!file) file.emplace(shown, text);
}

const UserFile* UserFiles::find(const std::string& path) {
  auto at = files_.find(path);
  if (at == files_.end()) {
    const std::filesystem::path normal = std::filesystem::path(path).lexically_normal();
    std::optional<UserFile> file;
    if (const auto known = files_.find(normal); known != files_.end())
      file = known->second;
    else if (others_ == Others::on_disk && !path.empty() && !is_toolkit_file(normal))
      file.emplace(normal, read_start(normal, input::source.bytes));
    at = files_.emplace(path, std::move(file)).first;
  }
  return at->second ? &*at->second : nullptr;
}

} // namespace kiln::selftest
