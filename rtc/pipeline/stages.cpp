#include "rtc/pipeline/stages.hpp"

#include "rtc/backend/trace.hpp"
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
  step.output = scheduler_.cache().find(step.key, step.tool->identity);
  if (step.output && step.accept && !step.accept(*step.output)) step.output.reset();
  step.cached = step.output.has_value();
}

std::vector<Step*> Stages::look_up(const std::vector<Step*>& steps) {
  // Reading, checking and unpacking entries is half of a warm start's work.
  constexpr std::size_t most_threads = 6;
  constexpr std::size_t fewest_for_a_thread = 8;
  in_parallel(steps.size(), std::min(most_threads, steps.size() / fewest_for_a_thread),
              [&](std::size_t at) { find(*steps[at]); });
  std::vector<Step*> missing;
  std::ranges::copy_if(steps, std::back_inserter(missing), [](const Step* step) { return !step->cached; });
  for (const Step* step : missing) scheduler_.cache().explain_miss(step->key, step->tool->identity);
  return missing;
}

void Stages::make(const std::vector<Step*>& steps) {
  if (steps.empty()) return;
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
  bool is_anothers = false;
  guarded([&] {
    if (cancelled_) return;
    std::unique_ptr<rtc::Claim> claim = scheduler_.cache().try_claim(step.key, step.tool->identity);
    find(step); // After the claim: its last holder may have stored the entry a moment ago.
    is_anothers = !step.cached && !claim;
    if (is_anothers) return;
    if (!step.cached) run(step, worker);
    claim.reset();
    if (!cancelled_ && step.kernels != 0) advance(step.kernels, step.cached);
  });
  if (is_anothers) return false;
  const std::lock_guard lock(mutex_);
  --unfinished_;
  finished_.notify_all();
  return true;
}

void Stages::run(Step& step, rtc::Worker& worker) {
  const rtc::TraceRange range("build", step.key.label);
  const Tool& tool = *step.tool;
  worker.expect(tool.toolchain, tool.links, tool.identity.code);
  rtc::Reply reply = step.make([&](rtc::Job job) {
    job.toolchain = tool.toolchain;
    job.assembly = scheduler_.options().assembly;
    job.keeps_folder = job.keeps_folder && scheduler_.options().in_process;
    return worker.run(std::move(job), cancelled_);
  });
  if (reply.kind != rtc::Reply::Kind::done) {
    step.failure = reply.output.log;
    return;
  }
  reply.output.entry = scheduler_.cache().store(step.key, tool.identity, reply.output);
  step.output = std::move(reply.output);
}

} // namespace kiln::detail
