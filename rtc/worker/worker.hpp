#pragma once

#include "rtc/worker/seeds.hpp"
#include "src/support/digest.hpp"

#include <kiln/options.hpp>

#include <atomic>

namespace kiln::rtc {

/// One compile at a time, in a process that starts at the first job and is replaced when it dies.
class Worker {
public:
  Worker(const CompileOptions& options, Seeds& seeds) : options_(options), seeds_(seeds) {}
  ~Worker() { drop_fork(); }

  /// A crash, a time-out and a cancellation are replies that failed. Throws UnavailableError if there
  /// is no worker or no compiler for the job. A job whose lead cannot serve is done, and not ok.
  [[nodiscard]] Reply run(Job job, const std::atomic<bool>& cancelled);
  /// Says what the next job's compiler hashes to. A process that loaded another under that path is replaced.
  void expect(const Toolchain& toolchain, bool for_a_link, const Digest& identity);

private:
  [[nodiscard]] Reply run_in_worker(const Job& job, const Channel::GiveUp& give_up);
  [[nodiscard]] Reply run_in_fork(Job job, const Channel::GiveUp& give_up);
  void drop_fork();

  const CompileOptions& options_;
  Seeds& seeds_;
  std::unique_ptr<WorkerProcess> process_;
  std::optional<Channel> fork_;
  std::weak_ptr<Seed> forked_from_;
  std::map<std::string, Digest> identities_;
  LoadedCompilers in_process_;
};

} // namespace kiln::rtc
