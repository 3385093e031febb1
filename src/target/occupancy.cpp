#include "src/target/limits.hpp"
#include "src/target/spelling.hpp"

#include <algorithm>
#include <limits>

namespace kiln {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<int>::max();

constexpr std::int64_t units_for(std::int64_t amount, std::int64_t unit) { return (amount + unit - 1) / unit; }
constexpr std::int64_t rounded_up(std::int64_t amount, std::int64_t unit) { return units_for(amount, unit) * unit; }

std::int64_t blocks_by_registers(const Target& target, const Limits& limits, std::int64_t warps, int registers,
                                 int simds) {
  if (registers <= 0) return unlimited;
  if (registers > limits.registers_per_thread) return 0;
  const std::int64_t warp_granule = limits.register_granule * default_warp_size(target.architecture());
  const std::int64_t per_warp = rounded_up(std::int64_t{registers} * target.warp_size(), warp_granule);
  // These two Tegra parts give a block only half of the registers.
  const bool halved = limits.architecture == "sm_53" || limits.architecture == "sm_62";
  if (halved && per_warp * rounded_up(warps, simds) > limits.registers_per_multiprocessor / 2) return 0;
  return limits.registers_per_multiprocessor / simds / per_warp * simds / warps;
}

/// GCN and CDNA share 800 scalar registers among a SIMD's waves; on RDNA every wave has its own.
std::int64_t blocks_by_scalar_registers(const Limits& limits, std::int64_t warps, int registers) {
  if (registers <= 80 || !limits.architecture.starts_with("gfx9")) return unlimited;
  return (registers <= 88 ? 9 : registers <= 100 ? 8 : 7) * limits.simds / warps;
}

std::int64_t blocks_by_shared(const Limits& limits, std::int64_t bytes) {
  if (bytes > limits.shared_per_block) return 0;
  const std::int64_t taken = rounded_up(bytes + limits.shared_reserved_per_block, limits.shared_granule);
  return taken <= 0 ? unlimited : limits.shared_per_multiprocessor / taken;
}

} // namespace

int warp_slots(const Target& target) {
  const bool is_cpu = target.backend() == Backend::cpu;
  return limits_of(target).threads_per_multiprocessor /
         (is_cpu ? target.warp_size() : default_warp_size(target.architecture()));
}

int waves_per_simd(const Target& target, int threads, int blocks) {
  const std::int64_t waves = blocks * units_for(threads, target.warp_size());
  return static_cast<int>(std::min(unlimited, units_for(waves, limits_of(target).simds)));
}

int largest_block(Backend backend, const Resources& resources) {
  constexpr int largest = 1024;
  constexpr int registers_of_a_lane = 512; // In each of a multiprocessor's four parts, given out in eights.
  if (resources.max_threads != 0) return resources.max_threads;
  if (backend != Backend::cuda || resources.registers == 0) return largest;
  return std::min(largest, registers_of_a_lane / ((resources.registers + 7) / 8 * 8) * 4 * 32);
}

Occupancy occupancy(const Target& target, int threads, const Resources& resources, int dynamic_shared) {
  const Limits& limits = limits_of(target);
  if (threads < 1 || threads > limits.threads_per_block) return {.limited_by = "threads"};
  const std::int64_t warps = units_for(threads, target.warp_size());
  const int slots = warp_slots(target);
  Occupancy result{.blocks = static_cast<int>(slots / warps), .limited_by = "threads"};
  const auto limit = [&](std::int64_t blocks, std::string_view cause) {
    if (blocks < result.blocks) result = {.blocks = static_cast<int>(blocks), .limited_by = cause};
  };

  // AMD's limit on blocks is one on barriers, which a block of one wave does not need.
  if (target.backend() != Backend::hip || warps > 1) limit(limits.blocks_per_multiprocessor, "blocks");
  if (target.backend() != Backend::cpu) {
    limit(blocks_by_registers(target, limits, warps, resources.registers, limits.simds), "registers");
    // The driver refuses on sm_60 what the other Pascal parts, with their four partitions, could not run.
    if (blocks_by_registers(target, limits, warps, resources.registers, 4) == 0) limit(0, "registers");
    limit(blocks_by_scalar_registers(limits, warps, resources.scalar_registers), "registers");
  }
  limit(blocks_by_shared(limits, std::int64_t{resources.shared_bytes} + dynamic_shared), "shared memory");
  result.fraction = static_cast<double>(result.blocks * warps) / slots;
  return result;
}

} // namespace kiln
