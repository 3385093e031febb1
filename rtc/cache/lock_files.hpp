#pragma once

#include "rtc/cache/cache.hpp"
#include "rtc/cache/folder.hpp"
#include "src/support/heartbeat.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace kiln::rtc::cache {

/// Locks as files made with `O_EXCL`, which needs no file locks. A holder touches its files while it lives.
/// A lock that is abandoned is not removed but followed by a numbered one, which only one process can make.
class LockFiles : public std::enable_shared_from_this<LockFiles> {
public:
  /// `timeout`: how long a lock must be seen untouched, on the observer's own clock, to count as abandoned.
  explicit LockFiles(Folder folder, std::chrono::milliseconds timeout = std::chrono::seconds(4));

  /// Null while another holds it. Where no file can be made, the lock is one that excludes nobody.
  [[nodiscard]] std::unique_ptr<CacheLock> try_lock(const Digest& key);

private:
  class Held;
  struct LastSeen {
    std::optional<Heartbeat::Beat> beat{};
    std::chrono::steady_clock::time_point since{};
  };

  [[nodiscard]] bool abandoned(const std::string& name);
  void keep_alive(const Heartbeat& heartbeat);
  void beat(const std::stop_token& stop);

  Folder folder_;
  std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  std::map<std::string, LastSeen> last_seen_;
  std::set<const Heartbeat*> held_;
  std::condition_variable_any wake_;
  std::jthread beater_; // Last, so that it ends before the rest goes.
};

/// Whether the text of a lock names a process of this machine that has ended.
[[nodiscard]] bool holder_is_dead(std::string_view lock_file);

} // namespace kiln::rtc::cache
