#pragma once

#include "rtc/pipeline/scheduler.hpp"

namespace kiln::detail {

/// A compiler or its linker, and what the cache knows it by.
struct Tool {
  rtc::Toolchain toolchain{};
  bool links = false;
  rtc::ToolchainIdentity identity{};
};

/// One thing that the cache has or a worker makes: a compile or a link.
struct Step {
  rtc::Recipe key{};
  const Tool* tool = nullptr;
  std::size_t kernels = 0; ///< That are ready once it is done.
  /// Both are called from several threads. The first may turn down what the cache has.
  std::function<bool(const rtc::Output&)> accept{};
  std::function<rtc::Reply(const rtc::RunJob&)> make{};

  std::optional<rtc::Output> output{};
  bool cached = false;
  std::string failure{}; ///< With no output: the compiler died, or ran out of time.
};

/// Takes the steps of one build through the cache and the workers, a stage at a time.
class Stages {
public:
  explicit Stages(Scheduler& scheduler) : scheduler_(scheduler) {}

  /// Gives those that the cache lacks.
  [[nodiscard]] std::vector<Step*> look_up(const std::vector<Step*>& steps);
  /// In this order, and each only once among all processes. Throws CancelledError.
  void make(const std::vector<Step*>& steps);

  void expect(std::size_t kernels);
  void advance(std::size_t kernels, bool cached);

  // These two are for other threads.
  void cancel() noexcept { cancelled_ = true; }
  [[nodiscard]] CompileProgress progress() const;

private:
  void find(Step& step);
  /// What it throws ends the stage.
  void guarded(const std::function<void()>& action);
  [[nodiscard]] bool attempt(Step& step, rtc::Worker& worker);
  void run(Step& step, rtc::Worker& worker);

  Scheduler& scheduler_;
  std::atomic<bool> cancelled_ = false;
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  CompileProgress progress_;
  std::size_t unfinished_ = 0;
  std::exception_ptr fatal_;
};

} // namespace kiln::detail
