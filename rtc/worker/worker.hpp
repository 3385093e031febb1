#pragma once

#include "rtc/worker/fork_server.hpp"
#include "src/support/digest.hpp"

#include <kiln/options.hpp>

namespace kiln::rtc {

/// One call at a time, in a process that starts at the first and is replaced when it dies. A crash, or a `give_up` that
/// says so, is a Failure that is `stopped`. Throws UnavailableError if there is no worker.
class Worker {
public:
  Worker(const CompileOptions& options, ForkServers& servers) : options_(options), servers_(servers) {}
  ~Worker() { drop_fork(); }

  [[nodiscard]] Reply run(Call& call, const Channel::GiveUp& give_up);
  /// Says what the next call's compiler hashes to. A process that loaded another under that path is replaced.
  void expect(const Toolchain& toolchain, bool for_a_link, const Digest& identity);

  /// Gets a fork of the process that has precompiled this prefix, if it can. Sets `has_parsed` if it was the first.
  void fork_for(const std::string& prefix_id, const Call& precompile, const Channel::GiveUp& give_up, bool& has_parsed);
  [[nodiscard]] bool has_fork_for(const std::string& prefix_id) const;
  /// Nothing if the fork has died.
  [[nodiscard]] std::optional<Reply> run_in_fork(const Call& call, const Channel::GiveUp& give_up);

private:
  void drop_fork();

  const CompileOptions& options_;
  ForkServers& servers_;
  std::unique_ptr<WorkerProcess> process_;
  std::optional<Channel> fork_;
  std::weak_ptr<ForkServer> forked_from_;
  std::map<std::string, Digest> identities_;
  LoadedCompilers in_process_;
};

} // namespace kiln::rtc
