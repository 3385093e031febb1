#pragma once

#include "rtc/cache/folder.hpp"
#include "tests/support/support.hpp"

// Ways to make trouble for a cache, on files and processes of the test's own.
namespace kiln::testing {

/// A fork of this process, which must have no other thread. Killed and reaped when this object goes.
class Fork {
public:
  /// What `body` returns, or the text of what it throws, is the result.
  explicit Fork(const std::function<std::string()>& body);
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;
  ~Fork();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  void signal(int number) const;
  /// Waits for it. Other than by returning, it gives "ended by ..." or "it hangs".
  [[nodiscard]] std::string result();

private:
  pid_t pid_ = 0;
  Descriptor pipe_;
};

/// Within a Fork: makes file modes bind this process, as they do not bind root. Throws if it cannot.
void give_up_privileges();
/// Within a Fork: puts a disk of this size, which no other process sees, on `folder`. Whether that was permitted.
[[nodiscard]] bool mount_small_disk(const std::filesystem::path& folder, std::size_t bytes);
/// Within a Fork: every call that takes a file lock fails, as on an NFS mount without them. Whether that was permitted.
[[nodiscard]] bool break_file_locks();

/// Sorted by name.
[[nodiscard]] std::vector<std::filesystem::path> files_of(rtc::cache::Kind kind, const std::filesystem::path& folder);
[[nodiscard]] inline std::vector<std::filesystem::path> entries_in(const std::filesystem::path& folder) {
  return files_of(rtc::cache::Kind::entry, folder);
}

/// These change the file in place, and keep its modification time.
void overwrite(const std::filesystem::path& file, std::string_view bytes);
void flip_bit(const std::filesystem::path& file, std::size_t bit);

/// Polls; false if `condition` does not hold within a time that no healthy run needs.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// Collects the text of notices.
struct Notices {
  std::vector<std::string> texts;
  [[nodiscard]] NoticeHandler handler() {
    return [this](const Diagnostic& notice) { texts.push_back(notice.text()); };
  }
};

} // namespace kiln::testing
