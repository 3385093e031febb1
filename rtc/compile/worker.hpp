#pragma once

#include "rtc/compile/backends.hpp"
#include "src/support/digest.hpp"

#include <kiln/options.hpp>

#include <atomic>

namespace kiln::rtc {

/// One compile at a time, in a process that starts at the first job and is replaced when it dies.
class Worker {
public:
  explicit Worker(const CompileOptions& options);
  ~Worker();

  /// A crash, a time-out and a cancellation are replies that failed. Throws UnavailableError if there
  /// is no worker or no compiler for the job.
  [[nodiscard]] Reply run(const Job& job, const std::atomic<bool>& cancelled);
  /// Says what the next job's compiler hashes to. A process that loaded another under that path is replaced.
  void expect(const Toolchain& toolchain, bool for_a_link, const Digest& identity);

private:
  class Process;
  [[nodiscard]] Reply run_in_worker(const Job& job, const std::atomic<bool>& cancelled);

  const CompileOptions& options_;
  std::unique_ptr<Process> process_;
  std::map<std::string, Digest> identities_;
  LoadedCompilers in_process_;
};

} // namespace kiln::rtc
