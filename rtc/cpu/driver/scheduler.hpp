#pragma once

#include "rtc/cpu/binary.hpp"
#include "rtc/cpu/driver/stacks.hpp"
#include "rtc/toolchain/driver.hpp"

#include <span>

namespace kiln::rtc::cpu {

struct Launch {
  const abi::Launcher* launcher;
  LaunchShape shape;
  void** arguments;
  unsigned warp_size;
};

/// One of a block's threads. Without a request it has returned.
struct Fiber {
  void* context = nullptr;
  abi::Request* request = nullptr;
};

/// Runs blocks on the calling thread, one at a time. abi.hpp describes its dialogue with the binary.
class Scheduler {
public:
  explicit Scheduler(std::size_t guarded_stacks) : stacks_(guarded_stacks) {}

  /// The blocks from `first` up to `end`, counted with x fastest. Throws DeviceError, and can be used again.
  void run(const Launch& launch, std::uint64_t first, std::uint64_t end);

private:
  [[nodiscard]] Fiber start(const abi::Work& work, std::size_t stack);
  void start_rest(abi::Work work, Fiber first);
  void finish_block();
  bool run_warp(std::span<Fiber> warp);
  bool release_lanes(std::span<Fiber> warp, abi::Bits lanes);
  bool release_barrier();

  const Launch* launch_ = nullptr;
  Stacks stacks_;
  std::vector<Fiber> fibers_;          ///< By the thread's index in its block.
  std::array<abi::Bits, 64> values_{}; ///< What the lanes being released have contributed.
};

} // namespace kiln::rtc::cpu
