#include "src/support/publish.hpp"

#include <kiln/error.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <random>

namespace kiln {
namespace {

Error cannot_write(const std::filesystem::path& path, int code) {
  return Error(Diagnostic{.where = {.file = path.string()}, .message = "cannot write it: " + errno_text(code)});
}

int give_name(const std::string& temporary, const std::string& path, IfThere existing) {
  if (existing == IfThere::keep) {
    if (::link(temporary.c_str(), path.c_str()) == 0) return 0;
    // A file system without hard links still serves one process.
    if (errno == EEXIST || ::access(path.c_str(), F_OK) == 0) return EEXIST;
  }
  return ::rename(temporary.c_str(), path.c_str()) == 0 ? 0 : errno;
}

/// `old` is the file that it replaces, or null.
int publish_beside(const std::filesystem::path& path, std::string_view bytes, IfThere existing,
                   const struct stat* old) {
  std::error_code error;
  const std::filesystem::path real = old != nullptr ? std::filesystem::canonical(path, error) : path;
  if (!error && real.has_parent_path()) std::filesystem::create_directories(real.parent_path(), error);
  if (error) return error.value();

  const std::string temporary = real.string() + ".tmp" + std::to_string(std::random_device{}());
  Descriptor file = open_file(temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!file) return errno;
  if (old != nullptr) ::fchmod(file.get(), old->st_mode & 0777U);
  return publish(std::move(file), temporary, real, bytes, existing);
}

} // namespace

int publish(Descriptor file, const std::string& temporary, const std::string& path, std::string_view bytes,
            IfThere existing) {
  int code = write_all(file.get(), bytes) ? 0 : errno;
  if (::close(file.release()) != 0 && code == 0) code = errno; // NFS reports a full disk only here.
  if (code == 0) code = give_name(temporary, path, existing);
  if (code != 0 || existing == IfThere::keep) ::unlink(temporary.c_str());
  return code;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) { // A pipe or a device is written to, never replaced.
    const Descriptor file = open_file(path, O_WRONLY);
    if (!file || !write_all(file.get(), bytes)) throw cannot_write(path, errno);
  } else if (const int code = publish_beside(path, bytes, IfThere::replace, exists ? &old : nullptr); code != 0) {
    throw cannot_write(path, code);
  }
}

void update_file(const std::filesystem::path& path, std::string_view bytes) {
  if (read_file(path) != bytes) write_file(path, bytes);
}

bool create_file(const std::filesystem::path& path, std::string_view bytes) {
  const int code = publish_beside(path, bytes, IfThere::keep, nullptr);
  if (code != 0 && code != EEXIST) throw cannot_write(path, code);
  return code == 0;
}

} // namespace kiln
