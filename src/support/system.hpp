#pragma once

#include <sys/stat.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace kiln {

/// Owns a file descriptor, and moves it off the numbers of standard streams that the application has closed.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int fd);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return fd_; }
  [[nodiscard]] int release() noexcept { return std::exchange(fd_, -1); }
  explicit operator bool() const noexcept { return fd_ >= 0; }

private:
  int fd_ = -1;
};

/// While it lives, no new descriptor gets the number of a closed standard stream, not even for the moment in which
/// another thread's print would reach it.
class StandardNumbersTaken {
public:
  StandardNumbersTaken();
  ~StandardNumbersTaken();

private:
  std::lock_guard<std::mutex> alone_;
  std::array<bool, 3> taken_{};
};

/// Not inherited by programs. Where it fails, errno says why; but having no descriptor left says nothing about the
/// file, and throws UnavailableError.
[[nodiscard]] Descriptor open_file(const std::filesystem::path& path, int flags, mode_t mode = 0);
/// A file with no path. Throws UnavailableError.
[[nodiscard]] Descriptor memory_file(const char* name);

/// A regular file's bytes, read only where they are touched.
class MappedFile {
public:
  /// Throws InputError.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

private:
  std::string_view bytes_;
};

/// nvcc and hipcc hand paths to a shell, at best between double quotes. This tells whether one stays text there.
[[nodiscard]] bool is_safe_in_quotes(std::string_view path);
/// TMPDIR; nothing if it is not set, or if its real path is not safe in quotes.
[[nodiscard]] std::optional<std::filesystem::path> chosen_temporary_folder();

/// A private folder under that one, or under /tmp or /dev/shm where that fails. Removed with its content.
class TemporaryDirectory {
public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

private:
  std::filesystem::path path_;
};

/// A time on the clock that stamps files.
using FileTime = std::chrono::sys_time<std::chrono::nanoseconds>;
[[nodiscard]] FileTime file_time(const timespec& time);

/// A variable's value; nothing if it is unset or empty.
[[nodiscard]] std::optional<std::string> environment(const char* name);
/// With the limit behind it, if one of the process's may be.
[[nodiscard]] std::string errno_text(int code);

/// Nothing, with errno set, if it cannot be read or is larger than `most`. Pipes are read to their end.
[[nodiscard]] std::optional<std::string> read_file(const std::filesystem::path& path, struct stat* status = nullptr,
                                                   std::size_t most = std::size_t{1} << 31U);
/// Whether all of `bytes` was written; errno says why not.
[[nodiscard]] bool write_all(int fd, std::string_view bytes);

} // namespace kiln
