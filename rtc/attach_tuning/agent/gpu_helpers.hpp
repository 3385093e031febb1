#pragma once

#include "rtc/cuda/driver/api.hpp"
#include "rtc/toolchain/driver.hpp"
#include "src/support/digest.hpp"

namespace kiln::rtc::attach {

/// Loads code into the calling thread's context. Throws DeviceError.
[[nodiscard]] std::shared_ptr<CUmod_st> load_module(const char* code);

/// The two kernels of kiln's own that a replay needs. They run on the default stream, and throw DeviceError.
class GpuHelpers {
public:
  explicit GpuHelpers(Driver& driver);

  /// Large memory stays on the device, which reads it hundreds of times as fast.
  [[nodiscard]] Digest digest_of(std::span<char> memory) const;
  /// Keeps the device busy while the host queues a launch, so that no wait for the host counts as its time.
  void pause() const;

private:
  Driver& driver_;
  std::shared_ptr<CUmod_st> module_;
  std::shared_ptr<void> sums_;
  CUfunction digest_ = nullptr;
  CUfunction pause_ = nullptr;
};

} // namespace kiln::rtc::attach
