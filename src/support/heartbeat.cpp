#include "src/support/heartbeat.hpp"

namespace kiln {

void Heartbeat::beat() const { ::futimens(file_.get(), nullptr); }

std::optional<Heartbeat::Beat> Heartbeat::last() const {
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0) return std::nullopt;
  return Beat{status.st_ino, file_time(status.st_mtim)};
}

std::optional<Heartbeat::Beat> Heartbeat::last_at(const std::filesystem::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return Beat{status.st_ino, file_time(status.st_mtim)};
}

} // namespace kiln
