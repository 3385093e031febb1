#include "rtc/build/scheduler.hpp"

#include "src/support/cores.hpp"
#include "src/support/system.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

/// Instances and forked children use them again, perhaps from another working directory.
CompileOptions settled(CompileOptions options) {
  const auto anchor = [](std::filesystem::path& path) {
    std::error_code removed;
    if (!path.empty()) path = std::filesystem::absolute(path, removed);
  };
  anchor(options.worker);
  anchor(options.cache.directory);
  std::ranges::for_each(options.cache.site_directories, anchor);
  std::ranges::for_each(options.bundles, anchor);
  options.debug_info = options.debug_info || environment("KILN_DEBUG_INFO").value_or("0") != "0";
  return options;
}

} // namespace

Scheduler::Scheduler(const CompileOptions& options)
    : options_(settled(options)), cache_(options_.cache, [this](const Diagnostic& notice) { notify(notice); }) {
  if (options_.jobs < 0) throw InputError("CompileOptions::jobs cannot be negative");
  if (options_.time_limit.count() <= 0) throw InputError("CompileOptions::time_limit must be more than 0");
  for (const std::filesystem::path& file : options.bundles) bundles_.emplace_back(file);
  deliver();
}

std::shared_ptr<Scheduler> Scheduler::shared(const CompileOptions& options) {
  return {new Scheduler(options), [](const Scheduler* made) {
            if (made->maker_.is_this_process()) delete made;
          }};
}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& slot : slots_) slot.join();
}

void Scheduler::submit(const void* owner, std::vector<Task> tasks) {
  const auto most = static_cast<std::size_t>(workers_in_memory(options_.jobs > 0 ? options_.jobs : usable_cores()));
  const std::lock_guard lock(mutex_);
  try {
    while (slots_.size() < std::min(most, busy_ + queue_.size() + tasks.size()))
      slots_.emplace_back([this] { serve(); });
  } catch (const std::system_error& error) {
    if (slots_.empty())
      throw UnavailableError("cannot start a thread to compile with: " + errno_text(error.code().value()));
  }
  for (Task& task : tasks) queue_.push_back({owner, std::move(task)});
  changed_.notify_all();
}

std::size_t Scheduler::withdraw(const void* owner) {
  const std::lock_guard lock(mutex_);
  return queue_.remove_if([&](const Entry& entry) { return entry.owner == owner; });
}

void Scheduler::serve() {
  constexpr std::chrono::milliseconds retry_after(40);
  rtc::Worker worker(options_, servers_);
  std::unique_lock lock(mutex_);
  while (!closing_) {
    const auto now = Clock::now();
    const auto next = std::ranges::find_if(queue_, [&](const Entry& entry) { return entry.not_before <= now; });
    if (queue_.empty()) {
      changed_.wait(lock);
    } else if (next == queue_.end()) {
      changed_.wait_until(lock, Clock::time_point(queue_.front().not_before));
    } else {
      Entry entry = std::move(*next);
      queue_.erase(next);
      ++busy_;
      lock.unlock();
      const bool finished = entry.task(worker);
      lock.lock();
      --busy_;
      if (!finished) queue_.push_back({entry.owner, std::move(entry.task), Clock::now() + retry_after});
    }
  }
  lock.unlock(); // The workers end side by side.
}

void Scheduler::notify(const Diagnostic& diagnostic) {
  const std::lock_guard lock(callback_mutex_);
  if (options_.on_notice) callbacks_.emplace_back([this, diagnostic] { options_.on_notice(diagnostic); });
}

void Scheduler::report(const CompileProgress& progress) {
  const std::lock_guard lock(callback_mutex_);
  if (options_.on_progress) callbacks_.emplace_back([this, progress] { options_.on_progress(progress); });
}

void Scheduler::deliver() {
  std::unique_lock lock(callback_mutex_);
  if (std::exchange(is_delivering_, true)) return;
  std::exception_ptr failure;
  while (!callbacks_.empty()) {
    const std::function<void()> callback = std::move(callbacks_.front());
    callbacks_.pop_front();
    lock.unlock();
    try {
      callback();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
    lock.lock();
  }
  is_delivering_ = false;
  if (failure) std::rethrow_exception(failure);
}

} // namespace kiln::detail
