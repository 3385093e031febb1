#pragma once

#include "rtc/load/module_data.hpp"
#include "rtc/tune/reached_memory.hpp"

namespace kiln::tuning {

/// For a step with no check of its own: from the same memory, a candidate has to leave all that its launches can write
/// bit for bit as the current values do.
class OutputCheck {
public:
  /// One run of the step on a module that has not run. It calls its second argument between the reset and the run.
  using Run = std::function<void(const Module&, const std::function<void()>&)>;

  explicit OutputCheck(Device device);
  OutputCheck(const OutputCheck&) = delete;
  OutputCheck& operator=(const OutputCheck&) = delete;
  ~OutputCheck();

  /// For each module that it is to see.
  [[nodiscard]] const std::shared_ptr<const detail::LaunchWatcher>& watcher() const { return watcher_; }

  /// Runs the current values three times. Says why no candidate can be compared with them; empty if one can.
  [[nodiscard]] std::string learn(const std::function<Module()>& load, const Run& run);
  /// False if the step reaches no memory.
  [[nodiscard]] bool has_output() const { return !expected_.empty(); }
  /// Runs a candidate, and says what differs; empty if nothing does.
  [[nodiscard]] std::string difference(const Module& module, const Run& run);

private:
  using State = std::map<std::string, Digest>; ///< By what a message calls each part.

  void watch(const detail::KernelData* kernel, void* stream, void** arguments);
  void watch_copy(const void* from, std::size_t bytes, void* stream);
  [[nodiscard]] State state_of(const Module& module);
  /// From the saved memory. `before` gets the state after the reset.
  [[nodiscard]] State outcome_of(const Module& module, const Run& run, State* before = nullptr);

  Device device_;
  std::shared_ptr<rtc::Driver> driver_;
  std::shared_ptr<const std::function<void(const void*, std::size_t, void*)>> copy_watcher_;
  std::shared_ptr<detail::LaunchWatcher> target_; ///< A module may outlive this, and holds only `watcher_`.
  std::shared_ptr<const detail::LaunchWatcher> watcher_;
  std::mutex mutex_; ///< A step may launch from several threads.
  ReachedMemory saved_;
  std::optional<ReachedMemory> reached_; ///< By the run that is being watched.
  Digest copied_;                        ///< What that run has downloaded or copied, of memory that it can write.
  bool is_learning_ = false;
  std::string obstacle_;
  std::map<const void*, std::string> names_; ///< Of the allocations that were arguments.
  State expected_;
  std::size_t runs_ = 0;
};

} // namespace kiln::tuning
