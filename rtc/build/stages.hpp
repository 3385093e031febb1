#pragma once

#include "rtc/build/runner.hpp"
#include "rtc/build/scheduler.hpp"

namespace kiln::detail {

/// One thing that the cache has or a worker makes: IR or a binary.
struct Step {
  rtc::CacheKey key{};
  const rtc::Tool* tool = nullptr;
  std::size_t kernels = 0; ///< That are ready once it is done.
  // These are called from several threads.
  std::function<bool(const rtc::Product&)> accept{}; ///< It may turn down what the cache has.
  /// Throws Failure or InputError. Gives nothing to be called again when the steps behind it in the queue have begun.
  std::function<std::optional<rtc::Product>(rtc::Runner&)> make{};

  std::optional<rtc::Product> product{};
  rtc::EntryId entry{};
  bool cached = false;
  bool is_by_its_tool = true;            ///< If not, it is not stored: the entry would pass for the tool's.
  std::optional<rtc::Failure> failure{}; ///< The compiler's.
  std::vector<Diagnostic> refusals{};    ///< kiln's own.
  std::vector<rtc::CompilerRun> runs{};
  std::atomic<bool> has_begun = false;
  std::unique_ptr<rtc::CacheLock> lock{};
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

  /// One for each product so far.
  [[nodiscard]] const std::vector<rtc::EntryId>& entries() const { return entries_; }

  // These two are for other threads.
  void cancel() noexcept { cancelled_ = true; }
  [[nodiscard]] CompileProgress progress() const;

private:
  void find(Step& step);
  void add_entry(const Step& step);
  /// What it throws ends the stage.
  void guarded(const std::function<void()>& action);
  /// False if it is to be tried again later.
  [[nodiscard]] bool attempt(Step& step, rtc::Worker& worker);
  [[nodiscard]] bool run(Step& step, rtc::Worker& worker);

  Scheduler& scheduler_;
  std::atomic<bool> cancelled_ = false;
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  CompileProgress progress_;
  std::vector<rtc::EntryId> entries_;
  std::size_t unfinished_ = 0;
  std::exception_ptr fatal_;
};

} // namespace kiln::detail
