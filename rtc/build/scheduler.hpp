#pragma once

#include "rtc/bundle/bundle.hpp"
#include "rtc/cache/cache.hpp"
#include "rtc/worker/worker.hpp"
#include "src/support/forks.hpp"

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

namespace kiln::detail {

/// What the compiles of one `Compiler` share: the cache, the bundles, the callbacks, and a queue for the workers.
class Scheduler {
public:
  /// False means that it is tried again later, after all else.
  using Task = std::function<bool(rtc::Worker&)>;

  explicit Scheduler(const CompileOptions& options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// No task may be left.
  ~Scheduler();
  /// One that a forked child does not destroy.
  [[nodiscard]] static std::shared_ptr<Scheduler> shared(const CompileOptions& options);

  /// Tasks run in the order given, after those of owners that came earlier. They must not throw.
  void submit(const void* owner, std::vector<Task> tasks);
  /// Drops the owner's tasks that are not running, and says how many those were.
  std::size_t withdraw(const void* owner);

  // These two only queue a callback, so that it never runs on a thread or under a lock that a compile needs.
  void notify(const Diagnostic& diagnostic);
  void report(const CompileProgress& progress);
  /// Runs the queued callbacks, unless one is running: then they follow that one, on its thread.
  void deliver();

  [[nodiscard]] const Maker& maker() const { return maker_; }
  [[nodiscard]] const CompileOptions& options() const { return options_; }
  /// Whether the same sources may come again, with other values.
  [[nodiscard]] bool is_kept() const { return is_kept_; }
  void set_kept(bool is_kept) { is_kept_ = is_kept; }
  [[nodiscard]] const rtc::ForkServers& fork_servers() const { return servers_; }
  [[nodiscard]] rtc::Cache& cache() { return cache_; }
  [[nodiscard]] const std::vector<rtc::Bundle>& bundles() const { return bundles_; }

private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    const void* owner;
    Task task;
    Clock::time_point not_before{};
  };

  void serve();

  const CompileOptions options_;
  bool is_kept_ = false;
  Maker maker_;
  std::mutex callback_mutex_;
  std::deque<std::function<void()>> callbacks_;
  bool is_delivering_ = false;
  rtc::Cache cache_;
  std::vector<rtc::Bundle> bundles_;
  rtc::ForkServers servers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Entry> queue_;
  std::vector<std::thread> slots_;
  std::size_t busy_ = 0;
  bool closing_ = false;
};

} // namespace kiln::detail
