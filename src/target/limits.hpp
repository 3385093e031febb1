#pragma once

#include <kiln/image.hpp>

#include <array>
#include <span>

namespace kiln {

/// An architecture's real limits. A multiprocessor is NVIDIA's SM, the compute unit of GCN and CDNA,
/// and RDNA's work-group processor.
struct Limits {
  std::string_view architecture;
  std::string_view family; ///< Empty if no family's selector matches it.
  int threads_per_block;
  std::array<int, 3> block_extent;
  int threads_per_multiprocessor; ///< At the architecture's default warp size.
  int blocks_per_multiprocessor;
  int registers_per_multiprocessor; ///< 32-bit ones, over all lanes.
  int registers_per_thread;
  int register_granule; ///< A thread's registers are rounded up to this.
  int simds;            ///< The parts among which registers and warps are divided.
  int static_shared_per_block;
  int shared_per_block; ///< Static and dynamic together.
  int shared_per_multiprocessor;
  int shared_reserved_per_block;
  int shared_granule;
  int blocks_per_cluster = 1;
};

/// What a device says of itself; 0 where it does not.
struct detail::DeviceLimits {
  int threads_per_multiprocessor = 0;
  int blocks_per_multiprocessor = 0;
  int shared_per_block = 0;
  int shared_per_multiprocessor = 0;

  [[nodiscard]] static DeviceLimits of(const Target& target) {
    const auto [threads, blocks, block_bytes, bytes] = target.device_limits_;
    return {threads, blocks, block_bytes, bytes};
  }
  void apply_to(Target& target) const {
    target.device_limits_ = {threads_per_multiprocessor, blocks_per_multiprocessor, shared_per_block,
                             shared_per_multiprocessor};
  }
};
using detail::DeviceLimits;

[[nodiscard]] std::span<const Limits> known_architectures();
/// For an architecture newer than the table, those of its nearest predecessor. A detected device's own come first.
[[nodiscard]] Limits limits_of(const Target& target);
[[nodiscard]] bool is_known(const Target& target);

/// The warps that one multiprocessor holds, whatever their size.
[[nodiscard]] int warp_slots(const Target& target);
/// HIP's second launch bound for `blocks` resident blocks.
[[nodiscard]] int waves_per_simd(const Target& target, int threads, int blocks);

/// A kernel's bound. Without one, the largest block that has room for its registers.
[[nodiscard]] int largest_block(Backend backend, const Resources& resources);

struct Occupancy {
  int blocks = 0;                ///< Resident on one multiprocessor.
  double fraction = 0;           ///< Of its warps.
  std::string_view limited_by{}; ///< "threads", "blocks", "registers" or "shared memory".
};

[[nodiscard]] Occupancy occupancy(const Target& target, int threads, const Resources& resources, int dynamic_shared);

} // namespace kiln
