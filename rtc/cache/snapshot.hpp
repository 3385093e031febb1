#pragma once

#include "rtc/cache/folder.hpp"

namespace kiln::rtc::cache {

/// Some files as `stat` saw them, which tells cheaply whether a hash of their content still holds.
class Snapshot {
public:
  /// Only their order and content count towards `hash_content()`. Missing files count as such.
  [[nodiscard]] static Snapshot of_files(const std::vector<std::string>& paths);
  /// All below these folders. Names within a folder count too, but not where it lies.
  [[nodiscard]] static Snapshot of_folders(const std::vector<std::string>& folders);

  [[nodiscard]] std::vector<std::string> paths() const;
  /// Of each file's path, inode, size and times.
  [[nodiscard]] Digest stat_signature() const;
  /// Reads them all, on several threads if they are large. Bundles store this hash, so it stays as it is.
  [[nodiscard]] Digest hash_content() const;

  /// A missing file counts as changed.
  [[nodiscard]] bool changed_after(FileTime time) const;
  /// Whether any later change must give another stat signature. One within the same tick of the file system's clock
  /// does not.
  [[nodiscard]] bool settled() const noexcept { return settled_; }

private:
  struct File {
    std::string path{};
    std::string name{};
    std::uint64_t inode = 0; ///< 0 if it is missing.
    std::uint64_t size = 0;
    FileTime changed{};
    FileTime modified{};
  };

  void add(std::string path, std::string name, const struct stat& status);
  void add_folder(const std::string& path, const std::string& name, std::vector<std::pair<dev_t, ino_t>>& above);

  std::vector<File> files_;
  FileTime taken_ = std::chrono::system_clock::now();
  bool settled_ = true;
};

} // namespace kiln::rtc::cache
