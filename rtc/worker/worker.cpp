#include "rtc/worker/worker.hpp"

namespace kiln::rtc {

void Worker::expect(const Toolchain& toolchain, bool for_a_link, const Digest& identity) {
  Digest& known = identities_.emplace(toolchain.path + (for_a_link ? " link" : ""), identity).first->second;
  if (known == identity) return;
  if (options_.in_process) throw UnavailableError(toolchain.path + " was replaced after this process had loaded it");
  process_.reset();
  known = identity;
}

Reply Worker::run(Call& call, const Channel::GiveUp& give_up) {
  if (options_.in_process) return in_process_.run(call);
  std::unique_ptr<WorkerProcess> process = std::move(process_);
  if (process && process->has_lost_files()) process.reset();
  const bool reused = process != nullptr;
  if (!reused) process = std::make_unique<WorkerProcess>(options_.worker);
  if (std::optional<Reply> reply = process->ask(call, give_up)) {
    process_ = std::move(process);
    return std::move(*reply);
  }
  const std::string end = process->cause_of_death();
  // It may have died while idle, or of an earlier call's leavings: only a fresh worker's death is this call's fault.
  if (reused && !give_up()) return run(call, give_up);
  return Failure("the compile worker died with " + end, Failure::Kind::stopped);
}

void Worker::fork_for(const std::string& prefix_id, const Call& precompile, const Channel::GiveUp& give_up,
                      bool& has_parsed) {
  const std::shared_ptr<ForkServer> server = servers_.get(prefix_id);
  if (has_fork_for(prefix_id)) return;
  drop_fork();
  fork_ = server->fork(precompile, options_.worker, give_up, has_parsed);
  forked_from_ = server;
}

bool Worker::has_fork_for(const std::string& prefix_id) const {
  const std::shared_ptr<ForkServer> server = forked_from_.lock();
  return fork_ && server && server->id == prefix_id && !fork_->is_closed() && !server->has_lost_files();
}

std::optional<Reply> Worker::run_in_fork(const Call& call, const Channel::GiveUp& give_up) {
  if (!fork_) return std::nullopt;
  if (std::optional<Reply> reply = ask(*fork_, call, give_up)) return reply;
  // It ends the compilers that it runs.
  constexpr int poll_ms = 1000;
  fork_->hang_up();
  (void)fork_->is_closed(poll_ms);
  drop_fork();
  return std::nullopt;
}

void Worker::drop_fork() {
  if (fork_) fork_->hang_up();
  fork_.reset();
}

} // namespace kiln::rtc
