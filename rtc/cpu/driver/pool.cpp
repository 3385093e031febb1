#include "rtc/cpu/driver/pool.hpp"

#include "src/support/floating_point.hpp"

#include <algorithm>
#include <atomic>

namespace kiln::rtc::cpu {
namespace {

/// A guard page costs two of the 65,530 mappings that Linux gives a process, so a pool keeps to this many.
constexpr std::size_t guard_pages = 16384;
/// Runs of blocks for each core: enough to even out unequal blocks, few enough to cost nothing.
constexpr std::uint64_t runs_per_core = 32;

} // namespace

struct Pool::Task {
  const Launch& launch;
  std::uint64_t blocks;
  std::uint64_t run_length;
  std::uint64_t number = 0;
  std::atomic<std::uint64_t> next = 0;
  int workers = 0;
  std::exception_ptr failure{};
};

Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Pool::run(const Launch& launch) {
  const auto [x, y, z] = launch.shape.blocks;
  const std::uint64_t blocks = std::uint64_t{x} * y * z;
  Task task{
      .launch = launch, .blocks = blocks, .run_length = std::max<std::uint64_t>(1, blocks / (cores_ * runs_per_core))};

  std::unique_lock lock(mutex_);
  if (blocks > 1) start_helpers();
  task.number = tasks_begun_++;
  tasks_.push_back(&task);
  if (blocks > 1) posted_.notify_all();
  work_on(task, lock);
  finished_.wait(lock, [&] { return task.workers == 0; });
  std::erase(tasks_, &task);
  finished_.notify_all();
  if (task.failure) std::rethrow_exception(task.failure);
}

void Pool::wait_for_running() {
  std::unique_lock lock(mutex_);
  const std::uint64_t begun = tasks_begun_;
  finished_.wait(lock, [&] { return tasks_.empty() || tasks_.front()->number >= begun; });
}

void Pool::start_helpers() {
  try {
    while (helpers_.size() + 1 < cores_) helpers_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    return; // At the limit of threads, those that there are do the work.
  }
}

void Pool::help() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto open = std::ranges::find_if(tasks_, [](const Task* task) { return task->next < task->blocks; });
    if (open == tasks_.end())
      posted_.wait(lock);
    else
      work_on(**open, lock);
  }
}

/// Called with the lock held, which it gives up while blocks run.
void Pool::work_on(Task& task, std::unique_lock<std::mutex>& lock) {
  ++task.workers;
  std::unique_ptr<Scheduler> scheduler;
  if (!idle_schedulers_.empty()) {
    scheduler = std::move(idle_schedulers_.back());
    idle_schedulers_.pop_back();
  }
  lock.unlock();
  std::exception_ptr failure;
  try {
    if (!scheduler) scheduler = std::make_unique<Scheduler>(guard_pages / cores_);
    const FloatingPointScope exact;
    for (std::uint64_t first = 0; (first = task.next.fetch_add(task.run_length)) < task.blocks;)
      scheduler->run(task.launch, first, std::min(first + task.run_length, task.blocks));
  } catch (...) {
    failure = std::current_exception();
    task.next = task.blocks;
  }
  lock.lock();
  if (!task.failure) task.failure = std::move(failure);
  if (scheduler) idle_schedulers_.push_back(std::move(scheduler));
  if (--task.workers == 0) finished_.notify_all();
}

} // namespace kiln::rtc::cpu
