#pragma once

#include "rtc/build/tool.hpp"
#include "rtc/plan/built_binary.hpp"
#include "rtc/worker/worker.hpp"

#include <atomic>

namespace kiln::rtc {

/// Runs the compiler for one binary. It records each run, and holds them all to one time limit. Each call throws
/// Failure, or UnavailableError.
class Runner {
public:
  /// `runs` has those that the binary has had already.
  Runner(Worker& worker, const Tool& tool, const CompileOptions& options, const std::atomic<bool>& cancelled,
         std::vector<CompilerRun>& runs);

  /// Whether a source with this prefix can now be compiled.
  [[nodiscard]] bool precompile(const std::string& prefix_id, SourceSet prefix);
  /// `reason` is for any run but the first.
  [[nodiscard]] Ir front_end(SourceSet source, std::string reason);
  [[nodiscard]] Inspection inspect(SourceSet source, std::string reason);
  [[nodiscard]] Ir link(LinkRequest request);
  [[nodiscard]] Binary assemble(AssembleRequest request);
  /// In this process, and with no time limit.
  [[nodiscard]] Binary assemble_with_driver(AssembleRequest request, std::string reason);
  [[nodiscard]] Binary rebuild(RebuildRequest request);

private:
  using Clock = std::chrono::steady_clock;

  void complete(Codegen& codegen) const;
  [[nodiscard]] bool is_late() const;
  template <class Result> [[nodiscard]] Result run(Call call, CompilerRun record, bool in_fork);

  Worker& worker_;
  const Tool& tool_;
  const CompileOptions& options_;
  std::vector<CompilerRun>& runs_;
  Clock::time_point start_ = Clock::now();
  const Channel::GiveUp give_up_;
  std::string prefix_id_;
};

} // namespace kiln::rtc
