#pragma once

#include "rtc/compile/image_data.hpp"
#include "rtc/compile/reach.hpp"
#include "rtc/compile/scheduler.hpp"

namespace kiln::detail {

struct BuildResult {
  Image image; ///< The kernels that compiled.
  std::exception_ptr fault{};

  /// Throws unless all did.
  [[nodiscard]] const Image& whole() const;
};

/// One compile: plan the binaries, take each from a bundle, the cache or a worker, and make the image.
class Build {
public:
  explicit Build(Scheduler& scheduler) : scheduler_(scheduler) {}

  [[nodiscard]] BuildResult run(rtc::Request request);
  // These two are for other threads.
  void cancel() noexcept { cancelled_ = true; }
  [[nodiscard]] CompileProgress progress() const;

private:
  struct Item {
    rtc::Unit* unit;
    std::optional<rtc::Output> output{};
    bool cached = false;
    std::vector<std::string> signatures{}; ///< If they were read along with the output.
    std::optional<rtc::Reach> reach{};
    bool trim = false;
    std::string failure{}; ///< The compiler died, or ran out of time.
  };

  [[nodiscard]] std::vector<Item*> missing();
  void take_from_bundles();
  void find_toolchain();
  void take_from_cache();
  void compile_missing();
  [[nodiscard]] bool attempt(Item& item, rtc::Worker& worker);
  void compile(Item& item, rtc::Worker& worker);
  void advance(std::size_t kernels, bool cached);
  [[nodiscard]] BuildResult assemble();

  Scheduler& scheduler_;
  std::optional<rtc::Plan> plan_;
  std::vector<Item> items_;
  std::vector<rtc::Bundle> bundles_;
  rtc::Toolchain toolchain_;
  rtc::ToolchainIdentity identity_;

  std::atomic<bool> cancelled_ = false;
  std::mutex report_mutex_; // Keeps the reports in order.
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  CompileProgress progress_;
  std::size_t unfinished_ = 0;
  std::exception_ptr fatal_;
};

} // namespace kiln::detail
