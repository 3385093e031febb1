#pragma once

#include "rtc/attach_tuning/protocol.hpp"
#include "rtc/toolchain/driver.hpp"

namespace kiln::rtc::attach {

/// A launch that the application is about to make.
struct HeldLaunch {
  Offer offer;
  Driver& driver;
  void* function;     ///< The driver's handle of the kernel.
  std::string symbol; ///< Of the kernel.
  bool runs_copy;     ///< The launch does not fit the site's bounds.
  bool flushes_cache;
  std::function<void()> stop_other_threads;
};

/// Carries out the command's requests until it closes the socket, and then restores the memory. If that fails, the
/// process ends.
void serve_replay(const Channel& command, const HeldLaunch& launch);

} // namespace kiln::rtc::attach
