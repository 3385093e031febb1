#include "rtc/cache/snapshot.hpp"

#include "src/support/cores.hpp"
#include "src/support/wire.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::rtc::cache {
namespace {

constexpr std::uint64_t piece_bytes = std::uint64_t{4} << 20U;
constexpr std::size_t block_bytes = std::size_t{256} << 10U; // Stays in the processor's cache between read and hash.
constexpr std::size_t most_threads = 8;

/// Read, not mapped: a mapped file that is cut short meanwhile would end the application with SIGBUS.
std::optional<Digest> hash_piece(const std::string& path, std::uint64_t from, std::uint64_t to) {
  const Descriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  std::string buffer(std::min<std::uint64_t>(block_bytes, to - from), '\0');
  Digest digest;
  while (from < to) {
    const std::size_t wanted = std::min<std::uint64_t>(block_bytes, to - from);
    for (std::size_t filled = 0; filled < wanted;) {
      const ssize_t got =
          ::pread(file.get(), buffer.data() + filled, wanted - filled, static_cast<off_t>(from + filled));
      if (got == 0 || (got < 0 && errno != EINTR)) return std::nullopt;
      if (got > 0) filled += static_cast<std::size_t>(got);
    }
    digest = digest.then(std::string_view(buffer).substr(0, wanted));
    from += wanted;
  }
  return digest;
}

} // namespace

Snapshot Snapshot::of_files(const std::vector<std::string>& paths) {
  Snapshot snapshot;
  snapshot.files_.reserve(paths.size());
  for (const std::string& path : paths) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) status = {};
    snapshot.add(path, "", status);
  }
  return snapshot;
}

Snapshot Snapshot::of_folders(const std::vector<std::string>& folders) {
  Snapshot snapshot;
  std::vector<std::pair<dev_t, ino_t>> above;
  for (std::size_t i = 0; i < folders.size(); ++i) snapshot.add_folder(folders[i], std::to_string(i), above);
  return snapshot;
}

void Snapshot::add(std::string path, std::string name, const struct stat& status) {
  using namespace std::chrono_literals;
  const FileTime changed = file_time(status.st_ctim);
  const auto tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 20ms;
  if (changed + tick > taken_) settled_ = false;
  files_.push_back({std::move(path), std::move(name), status.st_ino, static_cast<std::uint64_t>(status.st_size),
                    changed, file_time(status.st_mtim)});
}

void Snapshot::add_folder(const std::string& path, const std::string& name,
                          std::vector<std::pair<dev_t, ino_t>>& above) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(path.c_str()), ::closedir);
  struct stat status{};
  if (!listing || ::fstat(::dirfd(listing.get()), &status) != 0) return;
  if (std::ranges::count(above, std::pair(status.st_dev, status.st_ino)) != 0) return; // A loop of links.
  above.emplace_back(status.st_dev, status.st_ino);

  std::vector<std::string> items;
  while (const dirent* item = ::readdir(listing.get())) items.emplace_back(item->d_name);
  std::ranges::sort(items);
  for (const std::string& item : items) {
    if (item == "." || item == ".." || ::fstatat(::dirfd(listing.get()), item.c_str(), &status, 0) != 0) continue;
    if (S_ISDIR(status.st_mode))
      add_folder(path + '/' + item, name + '/' + item, above);
    else if (S_ISREG(status.st_mode))
      add(path + '/' + item, name + '/' + item, status);
  }
  above.pop_back();
}

std::vector<std::string> Snapshot::paths() const {
  std::vector<std::string> all(files_.size());
  std::ranges::transform(files_, all.begin(), &File::path);
  return all;
}

Digest Snapshot::stat_signature() const {
  wire::Writer signature;
  for (const File& file : files_)
    signature(file.path, file.name, file.inode, file.size, file.changed.time_since_epoch().count(),
              file.modified.time_since_epoch().count());
  return Digest::of(signature.take());
}

Digest Snapshot::hash_content() const {
  struct Piece {
    const File* file;
    std::uint64_t from;
    std::optional<Digest> digest{};
  };
  std::vector<Piece> pieces;
  std::uint64_t total = 0;
  for (const File& file : files_) {
    for (std::uint64_t from = 0; from == 0 || from < file.size; from += piece_bytes) pieces.push_back({&file, from});
    total += file.size;
  }

  in_parallel(pieces.size(), total <= piece_bytes ? 1 : most_threads, [&](std::size_t at) {
    Piece& piece = pieces[at];
    piece.digest = hash_piece(piece.file->path, piece.from, std::min(piece.file->size, piece.from + piece_bytes));
  });

  Digest digest = Digest::of("content");
  std::optional<Digest> own_signature;
  for (const Piece& piece : pieces) {
    if (piece.from == 0) digest = digest.then(piece.file->name);
    if (piece.digest || piece.file->inode == 0) {
      digest = digest.then(piece.digest.value_or(Digest::of("missing")));
    } else { // It cannot be read, so any sign of a change has to count as one.
      if (!own_signature) own_signature = stat_signature();
      digest = digest.then(*own_signature);
    }
  }
  return digest;
}

bool Snapshot::changed_after(FileTime time) const {
  return std::ranges::any_of(files_, [&](const File& file) { return file.inode == 0 || file.changed > time; });
}

} // namespace kiln::rtc::cache
