#include "rtc/worker/worker.hpp"

#include <fmt/format.h>

namespace kiln::rtc {

void Worker::expect(const Toolchain& toolchain, bool for_a_link, const Digest& identity) {
  Digest& known = identities_.emplace(toolchain.path + (for_a_link ? " link" : ""), identity).first->second;
  if (known == identity) return;
  if (options_.in_process) throw UnavailableError(toolchain.path + " was replaced after this process had loaded it");
  process_.reset();
  known = identity;
}

Reply Worker::run(Job job, const std::atomic<bool>& cancelled) {
  const auto start = std::chrono::steady_clock::now();
  bool late = false;
  const auto give_up = [&] {
    const auto spent = std::chrono::steady_clock::now() - start;
    late = std::chrono::duration_cast<std::chrono::milliseconds>(spent) > options_.time_limit;
    return late || cancelled.load();
  };
  Reply reply = options_.in_process   ? in_process_.run(job)
                : job.lead.id.empty() ? run_in_worker(job, give_up)
                                      : run_in_fork(std::move(job), give_up);
  if (reply.kind == Reply::Kind::unavailable) throw UnavailableError(reply.output.log);
  if (reply.kind == Reply::Kind::failed && late)
    reply.output.log = fmt::format("the compiler passed its time limit of {} s and was stopped",
                                   std::chrono::duration<double>(options_.time_limit).count());
  return reply;
}

Reply Worker::run_in_worker(const Job& job, const Channel::GiveUp& give_up) {
  std::unique_ptr<WorkerProcess> process = std::move(process_);
  const bool reused = process != nullptr;
  if (!reused) process = std::make_unique<WorkerProcess>(options_.worker);
  if (std::optional<Reply> reply = process->ask(job, give_up)) {
    process_ = std::move(process);
    return std::move(*reply);
  }
  const std::string end = process->cause_of_death();
  // It may have died while idle, or of an earlier job's leavings: only a fresh worker's death is this job's fault.
  if (reused && !give_up()) return run_in_worker(job, give_up);
  return {Reply::Kind::failed, {.log = "the compile worker died with " + end}};
}

Reply Worker::run_in_fork(Job job, const Channel::GiveUp& give_up) {
  const std::shared_ptr<Seed> seed = seeds_.get(job.lead.id);
  if (!fork_ || forked_from_.lock() != seed || fork_->is_closed()) {
    drop_fork();
    fork_ = seed->fork(job, options_.worker, give_up);
    forked_from_ = seed;
  }
  job.lead.headers.clear();
  std::optional<Reply> reply = fork_ ? ask(*fork_, job, give_up) : std::nullopt;
  if (reply && reply->kind == Reply::Kind::done) return std::move(*reply);
  if (fork_) { // It ends the compilers that it runs.
    constexpr int poll_ms = 1000;
    fork_->hang_up();
    (void)fork_->is_closed(poll_ms);
  }
  drop_fork();
  return {give_up() ? Reply::Kind::failed : Reply::Kind::done};
}

void Worker::drop_fork() {
  if (fork_) fork_->hang_up();
  fork_.reset();
}

} // namespace kiln::rtc
