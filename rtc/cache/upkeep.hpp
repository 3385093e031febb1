#pragma once

#include "rtc/cache/folder.hpp"

#include <mutex>

// Keeps a cache folder within its limit, and does the work of `kiln cache`. All of it is safe while others use the
// folder.
namespace kiln::rtc::cache {

/// Files count as whole blocks of this size, as on most disks.
inline constexpr std::uint64_t block_size = 4096;
[[nodiscard]] constexpr std::uint64_t blocks_for(std::uint64_t bytes) { return (bytes + block_size - 1) / block_size; }

struct Usage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0; ///< Of the entries and of kiln's other files.
};

struct Swept {
  Usage kept{};
  Usage removed{};
  std::vector<std::string> failures{}; ///< "PATH: reason"
};

struct Verified {
  std::uint64_t intact = 0;
  std::uint64_t other_format = 0;
  std::vector<std::string> damaged{}; ///< File names, as is the next.
  std::vector<std::string> unreadable{};
};

[[nodiscard]] Usage measure(const Folder& folder);
[[nodiscard]] Verified verify(const Folder& folder);
/// Removes what killed processes left, then the least recently used files until at most `most_bytes` remain.
Swept prune(const Folder& folder, std::uint64_t most_bytes);
/// Removes all of kiln's files but those that a running compile is using.
Swept clear(const Folder& folder);

/// Evicts as files are stored. Processes share a running total, so that none lists the folder until it is full:
/// it is the length of a file to which each appends one byte for each block that it stores.
class SizeCounter {
public:
  SizeCounter(Folder folder, std::uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  [[nodiscard]] std::uint64_t limit() const noexcept { return limit_; }
  /// Whether a file of this size would outlast the sweep that it may cause.
  [[nodiscard]] bool fits(std::uint64_t bytes) const noexcept { return blocks_for(bytes) * block_size <= swept_size(); }
  /// Whether a file of this size would cause none.
  [[nodiscard]] bool has_room(std::uint64_t bytes) const;
  /// When anyone last stored a file.
  [[nodiscard]] FileTime last_store() const;
  void add(std::uint64_t bytes);

private:
  /// A sweep frees a tenth, so that sweeps are far apart.
  [[nodiscard]] std::uint64_t swept_size() const noexcept { return limit_ - (limit_ / 10); }

  Folder folder_;
  std::uint64_t limit_;
  std::mutex mutex_;
  std::optional<std::uint64_t> since_sweep_; ///< Bytes that this object has added; nothing before its first sweep.
  bool stuck_ = false;                       ///< Its last sweep could not remove enough.
};

} // namespace kiln::rtc::cache
