#pragma once

#include "rtc/cpu/driver/scheduler.hpp"
#include "src/support/forks.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace kiln::rtc::cpu {

/// Spreads blocks over the cores. The thread that launches works too, so launches from several threads all advance.
class Pool {
public:
  explicit Pool(int cores) : cores_(static_cast<std::size_t>(cores)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Returns when all blocks have run. Throws the first failure, after which few more blocks are begun.
  void run(const Launch& launch);
  /// Waits for the launches that have begun, on any thread.
  void wait_for_running();

private:
  struct Task;

  void start_helpers();
  void help();
  void work_on(Task& task, std::unique_lock<std::mutex>& lock);

  std::size_t cores_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  std::vector<Task*> tasks_; ///< Oldest first.
  std::uint64_t tasks_begun_ = 0;
  std::vector<std::unique_ptr<Scheduler>> idle_schedulers_;
  std::vector<std::thread> helpers_;
  bool stopping_ = false;
};

/// A device's pool, made anew in a forked child.
class Pools {
public:
  explicit Pools(int cores) : cores_(cores) {}

  Pool* operator->() { return &pool_.get(cores_); }

private:
  int cores_;
  PerProcess<Pool> pool_;
};

} // namespace kiln::rtc::cpu
