#pragma once

#include "src/support/digest.hpp"
#include "src/support/system.hpp"

#include <kiln/options.hpp>

#include <chrono>
#include <vector>

namespace kiln::rtc::cache {

/// The files that kiln keeps in a cache folder. It never reads or deletes any other.
enum class Kind { entry, hash, lock, temporary };

/// `<32 hex digits>[-<hex digits>].kiln-<kind>`
[[nodiscard]] std::string file_name(Kind kind, const Digest& key, std::string_view suffix = {});
/// Nothing for a name that `file_name` cannot give.
[[nodiscard]] std::optional<Kind> kind_of(std::string_view name);

struct StoredFile {
  Descriptor file{};
  std::string bytes{};
  FileTime used{};
};

/// One cache folder, which need not exist. It is flat, so its own mode alone decides who can share it.
class Folder {
public:
  /// `chosen`: the user named it, and so trusts all who can write to it.
  Folder(const std::filesystem::path& path, bool chosen);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::string path_of(std::string_view name) const;
  /// Why code must not be loaded from it; empty if it may.
  [[nodiscard]] std::string why_unsafe() const;
  /// Closes the default folder to other users, since older releases left it open.
  void make_private() const;

  [[nodiscard]] std::vector<std::string> names() const;
  /// Nothing unless it is a readable regular file that can be trusted. Never blocks on a pipe.
  [[nodiscard]] std::optional<StoredFile> read(std::string_view name) const;
  /// Opens it for writing with these extra flags, making it and the folder as needed. errno says why not.
  [[nodiscard]] Descriptor create(std::string_view name, int flags) const;
  /// Readers see all of it or none. Gives 0, or an errno.
  [[nodiscard]] int publish(std::string_view name, std::string_view bytes) const;
  /// Whether it is gone; errno says why not.
  bool remove(std::string_view name) const;

private:
  [[nodiscard]] bool trusts(const struct stat& status) const;

  std::string path_;
  bool chosen_;
};

/// Whether a file may grow this large. Passing `RLIMIT_FSIZE` would raise a signal that ends the application.
[[nodiscard]] bool within_file_size_limit(std::uint64_t bytes);

/// The folder that is written to; nothing if there is not even a home folder.
[[nodiscard]] std::optional<Folder> own_folder(const CacheOptions& options);
[[nodiscard]] std::vector<Folder> site_folders(const CacheOptions& options);

inline constexpr std::uint64_t default_size_limit = std::uint64_t{2} << 30U;
/// Throws InputError if `KILN_CACHE_SIZE` decides and is no size.
[[nodiscard]] std::uint64_t size_limit(const CacheOptions& options);
/// "4096", "500M", "1.5GiB"; units are powers of 1024. Throws InputError that names `origin`.
[[nodiscard]] std::uint64_t parse_size(std::string_view text, std::string_view origin);
/// "1.5 GiB"
[[nodiscard]] std::string size_text(std::uint64_t bytes);

} // namespace kiln::rtc::cache
