#include "rtc/cache/upkeep.hpp"

#include "rtc/cache/entry.hpp"
#include "rtc/cache/lock_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::rtc::cache {
namespace {

constexpr std::string_view counter_name = "usage.kiln-ledger";
constexpr std::chrono::minutes litter_age(10);

struct Listed {
  std::string name;
  Kind kind;
  std::uint64_t bytes;
  FileTime used;
};

/// The least recently used first.
std::vector<Listed> list_files(const Folder& folder) {
  std::vector<Listed> files;
  for (std::string& name : folder.names()) {
    struct stat status{};
    if (::lstat(folder.path_of(name).c_str(), &status) != 0 || S_ISDIR(status.st_mode)) continue;
    const Kind kind = *kind_of(name);
    const std::uint64_t bytes = blocks_for(static_cast<std::uint64_t>(status.st_size)) * block_size;
    files.push_back({std::move(name), kind, bytes, file_time(status.st_mtim)});
  }
  std::ranges::sort(files, {}, [](const Listed& file) { return std::tie(file.used, file.name); });
  return files;
}

bool is_transient(const Listed& file) { return file.kind == Kind::lock || file.kind == Kind::temporary; }

bool is_litter(const Folder& folder, const Listed& file) {
  if (file.used + litter_age < std::chrono::system_clock::now()) return true;
  const std::optional<StoredFile> lock_file = file.kind == Kind::lock ? folder.read(file.name) : std::nullopt;
  return lock_file && holder_is_dead(lock_file->bytes);
}

void count(Usage& usage, const Listed& file) {
  usage.entries += file.kind == Kind::entry ? 1 : 0;
  usage.bytes += file.bytes;
}

std::uint64_t length_of(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

/// If more than `limit` bytes are stored, removes files until `target` remain.
Swept sweep(const Folder& folder, std::uint64_t limit, std::uint64_t target) {
  const Descriptor counter(
      ::open(folder.path_of(counter_name).c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::uint64_t counted_before = length_of(counter);
  const std::vector<Listed> files = list_files(folder);
  std::uint64_t left = 0;
  for (const Listed& file : files) left += is_transient(file) ? 0 : file.bytes;
  if (left <= limit) target = limit;

  Swept swept;
  for (const Listed& file : files) {
    const bool unwanted = is_transient(file) ? is_litter(folder, file) : left > target || target == 0;
    if (unwanted && folder.remove(file.name)) {
      count(swept.removed, file);
      left -= is_transient(file) ? 0 : file.bytes;
      continue;
    }
    if (unwanted) swept.failures.push_back(folder.path_of(file.name) + ": " + errno_text(errno));
    if (!is_transient(file)) count(swept.kept, file);
  }
  // What others stored meanwhile may count twice, which only brings the next sweep forward.
  const std::uint64_t total = blocks_for(left) + std::max(length_of(counter), counted_before) - counted_before;
  if (counter && within_file_size_limit(total)) std::ignore = ::ftruncate(counter.get(), static_cast<off_t>(total));
  return swept;
}

} // namespace

Usage measure(const Folder& folder) {
  Usage usage;
  for (const Listed& file : list_files(folder))
    if (!is_transient(file)) count(usage, file);
  return usage;
}

Verified verify(const Folder& folder) {
  Verified verified;
  for (const Listed& listed : list_files(folder)) {
    if (is_transient(listed)) continue;
    const std::optional<StoredFile> file = folder.read(listed.name);
    if (!file) {
      if (::access(folder.path_of(listed.name).c_str(), F_OK) == 0) verified.unreadable.push_back(listed.name);
    } else if (Entry::decode(file->bytes, listed.name)) {
      verified.intact += listed.kind == Kind::entry ? 1 : 0;
    } else if (entry_header.open(file->bytes).state == FileHeader::State::other_format) {
      ++verified.other_format;
    } else {
      verified.damaged.push_back(listed.name);
    }
  }
  return verified;
}

Swept prune(const Folder& folder, std::uint64_t most_bytes) { return sweep(folder, most_bytes, most_bytes); }

Swept clear(const Folder& folder) {
  Swept swept = sweep(folder, 0, 0);
  folder.remove(counter_name);
  return swept;
}

bool SizeCounter::has_room(std::uint64_t bytes) const {
  std::error_code missing;
  const std::uint64_t blocks = std::filesystem::file_size(folder_.path_of(counter_name), missing);
  return (missing ? 0 : blocks) + blocks_for(bytes) <= limit_ / block_size;
}

FileTime SizeCounter::last_store() const {
  struct stat status{};
  return ::stat(folder_.path_of(counter_name).c_str(), &status) == 0 ? file_time(status.st_mtim) : FileTime();
}

void SizeCounter::add(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t blocks = blocks_for(bytes);
  if (since_sweep_) *since_sweep_ += blocks * block_size;

  const Descriptor counter = folder_.create(counter_name, O_APPEND);
  const std::uint64_t before = length_of(counter);
  const bool counted =
      counter && within_file_size_limit(before + blocks) && write_all(counter.get(), std::string(blocks, '\0'));
  // A colleague's size counter may be closed to this user, who then goes by a count of their own.
  const bool due = counted && !stuck_ ? before == 0 || before + blocks > limit_ / block_size
                                      : !since_sweep_ || *since_sweep_ > limit_ - swept_size();
  if (!due) return;
  stuck_ = sweep(folder_, counted && before == 0 ? limit_ : swept_size(), swept_size()).kept.bytes > limit_;
  since_sweep_ = 0;
}

} // namespace kiln::rtc::cache
