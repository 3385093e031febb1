#include "rtc/build/stages.hpp"

#include "rtc/toolchain/trace.hpp"
#include "src/support/cores.hpp"

#include <algorithm>

namespace kiln::detail {

void Stages::expect(std::size_t kernels) {
  const std::lock_guard lock(mutex_);
  progress_.total += kernels;
}

CompileProgress Stages::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void Stages::advance(std::size_t kernels, bool cached) {
  const std::lock_guard lock(mutex_);
  progress_.done += kernels;
  progress_.cached += cached ? kernels : 0;
  scheduler_.report(progress_);
}

void Stages::find(Step& step) {
  step.product = scheduler_.cache().find(step.key, step.tool->identity, &step.entry);
  if (step.product && step.accept && !step.accept(*step.product)) step.product.reset();
  step.cached = step.product.has_value();
  if (!step.cached) return;
  step.has_begun = true;
  add_entry(step);
}

void Stages::add_entry(const Step& step) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(step.entry);
}

std::vector<Step*> Stages::look_up(const std::vector<Step*>& steps) {
  // Reading, checking and unpacking entries is half of the work when all are found.
  constexpr std::size_t most_threads = 3;
  constexpr std::size_t fewest_for_a_thread = 8;
  in_parallel(steps.size(), std::min(most_threads, steps.size() / fewest_for_a_thread),
              [&](std::size_t at) { find(*steps[at]); });
  std::vector<Step*> missing;
  std::ranges::copy_if(steps, std::back_inserter(missing), [](const Step* step) { return !step->cached; });

  return missing;
}

void Stages::make(const std::vector<Step*>& steps) {
  if (steps.empty()) return;
  for (const Step* step : steps) scheduler_.cache().explain_miss(step->key, step->tool->identity);
  scheduler_.deliver();
  std::vector<Scheduler::Task> tasks;
  tasks.reserve(steps.size());
  for (Step* step : steps) tasks.emplace_back([this, step](rtc::Worker& worker) { return attempt(*step, worker); });
  unfinished_ = tasks.size();
  scheduler_.submit(this, std::move(tasks));

  constexpr std::chrono::milliseconds timeout(20);
  std::unique_lock lock(mutex_);
  while (unfinished_ != 0) {
    finished_.wait_for(lock, timeout);
    lock.unlock();
    guarded([&] { scheduler_.deliver(); });
    lock.lock();
    if (cancelled_) unfinished_ -= scheduler_.withdraw(this);
  }
  if (fatal_) std::rethrow_exception(fatal_);
  if (cancelled_) throw CancelledError("the compile was cancelled");
}

void Stages::guarded(const std::function<void()>& action) try { action(); } catch (...) {
  const std::lock_guard lock(mutex_);
  if (!fatal_) fatal_ = std::current_exception();
  cancelled_ = true;
}

bool Stages::attempt(Step& step, rtc::Worker& worker) {
  bool is_done = true;
  step.has_begun = true;
  guarded([&] {
    if (cancelled_) return;
    if (!step.lock) {
      step.lock = scheduler_.cache().try_lock(step.key, step.tool->identity);
      find(step); // Under the lock: its last holder may have stored the entry a moment ago.
    }
    is_done = step.cached || (step.lock && run(step, worker));
    if (is_done && !cancelled_ && step.kernels != 0) advance(step.kernels, step.cached);
  });
  if (!is_done) return false;
  step.lock.reset();
  const std::lock_guard lock(mutex_);
  --unfinished_;
  finished_.notify_all();
  return true;
}

bool Stages::run(Step& step, rtc::Worker& worker) {
  const rtc::TraceRange range("build", step.key.label);
  rtc::Runner runner(worker, *step.tool, scheduler_.options(), cancelled_, step.runs);
  try {
    step.product = step.make(runner);
    if (!step.product) return false;
    step.entry =
        step.is_by_its_tool ? scheduler_.cache().store(step.key, step.tool->identity, *step.product) : rtc::EntryId{};
    add_entry(step);
  } catch (rtc::Failure& failure) {
    step.failure = std::move(failure);
  } catch (const InputError& error) {
    step.refusals = error.diagnostics();
  }
  return true;
}

} // namespace kiln::detail
