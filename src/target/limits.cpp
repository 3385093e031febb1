#include "src/target/limits.hpp"

#include "src/support/text.hpp"
#include "src/target/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace kiln {
namespace {

constexpr int kib = 1024;

constexpr Limits nvidia(std::string_view name, std::string_view family, int threads, int blocks, int block_kib,
                        int shared_kib, int simds = 4) {
  const bool reserves = shared_kib - block_kib == 1; // From Ampere on, the system takes 1 KiB of each block.
  return {.architecture = name,
          .family = family,
          .threads_per_block = 1024,
          .block_extent = {1024, 1024, 64},
          .threads_per_multiprocessor = threads,
          .blocks_per_multiprocessor = blocks,
          .registers_per_multiprocessor = 64 * kib,
          .registers_per_thread = 255,
          .register_granule = 8,
          .simds = simds,
          .static_shared_per_block = 48 * kib,
          .shared_per_block = block_kib * kib,
          .shared_per_multiprocessor = shared_kib * kib,
          .shared_reserved_per_block = reserves ? kib : 0,
          .shared_granule = reserves ? 128 : 256,
          .blocks_per_cluster = family != "hopper" && name.size() < std::size("sm_99") ? 1
                                : blocks == 32                                         ? 16
                                                                                       : 8};
}

constexpr Limits amd(std::string_view name, std::string_view family, int waves, int lane_registers, int granule,
                     int lds_kib = 64) {
  const bool rdna = family.starts_with("rdna"); // Its work-group processor is two compute units.
  const int lanes = rdna ? 32 : 64;
  return {.architecture = name,
          .family = family,
          .threads_per_block = 1024,
          .block_extent = {1024, 1024, 1024},
          .threads_per_multiprocessor = 4 * waves * lanes,
          .blocks_per_multiprocessor = rdna ? 32 : 16,
          .registers_per_multiprocessor = 4 * lanes * lane_registers,
          .registers_per_thread = rdna ? 256 : lane_registers,
          .register_granule = granule,
          .simds = 4,
          .static_shared_per_block = lds_kib * kib,
          .shared_per_block = lds_kib * kib,
          .shared_per_multiprocessor = (rdna ? 2 : 1) * lds_kib * kib,
          .shared_reserved_per_block = 0,
          .shared_granule = lds_kib == 160 ? 1280 : 512};
}

/// Waves of 32 lanes, on a compute unit with four SIMDs.
constexpr Limits gfx125(std::string_view name) {
  Limits limits = amd(name, "rdna4", 16, 1024, 16, 320);
  limits.family = "";
  limits.blocks_per_multiprocessor = 16;
  limits.registers_per_thread = 1024;
  limits.shared_per_multiprocessor = limits.shared_per_block;
  limits.shared_granule = 2048;
  return limits;
}

// A worker thread runs one block at a time, and takes any block that a GPU would.
constexpr Limits cpu_limits{.architecture = "cpu",
                            .family = "cpu",
                            .threads_per_block = 1024,
                            .block_extent = {1024, 1024, 1024},
                            .threads_per_multiprocessor = 1024,
                            .blocks_per_multiprocessor = 1,
                            .registers_per_multiprocessor = 0,
                            .registers_per_thread = 0,
                            .register_granule = 1,
                            .simds = 1,
                            .static_shared_per_block = 256 * kib,
                            .shared_per_block = 256 * kib,
                            .shared_per_multiprocessor = 256 * kib,
                            .shared_reserved_per_block = 0,
                            .shared_granule = 1};

// Each vendor's rows ascend.
constexpr std::array architectures{
    // Threads and blocks on an SM; KiB of shared memory for a block and on an SM.
    nvidia("sm_50", "maxwell", 2048, 32, 48, 64),
    nvidia("sm_52", "maxwell", 2048, 32, 48, 96),
    nvidia("sm_53", "maxwell", 2048, 32, 48, 64),
    nvidia("sm_60", "pascal", 2048, 32, 48, 64, 2),
    nvidia("sm_61", "pascal", 2048, 32, 48, 96),
    nvidia("sm_62", "pascal", 2048, 32, 48, 64),
    nvidia("sm_70", "volta", 2048, 32, 96, 96),
    nvidia("sm_72", "volta", 2048, 32, 96, 96),
    nvidia("sm_75", "turing", 1024, 16, 64, 64),
    nvidia("sm_80", "ampere", 2048, 32, 163, 164),
    nvidia("sm_86", "ampere", 1536, 16, 99, 100),
    nvidia("sm_87", "ampere", 1536, 16, 163, 164),
    nvidia("sm_88", "ampere", 1536, 16, 99, 100),
    nvidia("sm_89", "ada", 1536, 24, 99, 100),
    nvidia("sm_90", "hopper", 2048, 32, 227, 228),
    nvidia("sm_100", "blackwell", 2048, 32, 227, 228),
    nvidia("sm_101", "blackwell", 1536, 24, 227, 228),
    nvidia("sm_103", "blackwell", 2048, 32, 227, 228),
    nvidia("sm_107", "", 1024, 16, 227, 228),
    nvidia("sm_110", "blackwell", 1536, 24, 227, 228),
    nvidia("sm_120", "blackwell", 1536, 24, 99, 100),
    nvidia("sm_121", "blackwell", 1536, 24, 99, 100),
    // Waves on a SIMD; vector registers for each of its lanes, and their granule.
    amd("gfx900", "gcn5", 10, 256, 4),
    amd("gfx902", "gcn5", 10, 256, 4),
    amd("gfx904", "gcn5", 10, 256, 4),
    amd("gfx906", "gcn5", 10, 256, 4),
    amd("gfx908", "cdna1", 10, 256, 4),
    amd("gfx909", "gcn5", 10, 256, 4),
    amd("gfx90a", "cdna2", 8, 512, 8),
    amd("gfx90c", "gcn5", 10, 256, 4),
    amd("gfx940", "cdna3", 8, 512, 8),
    amd("gfx941", "cdna3", 8, 512, 8),
    amd("gfx942", "cdna3", 8, 512, 8),
    amd("gfx950", "cdna4", 8, 512, 8, 160),
    amd("gfx1010", "rdna1", 20, 1024, 8),
    amd("gfx1011", "rdna1", 20, 1024, 8),
    amd("gfx1012", "rdna1", 20, 1024, 8),
    amd("gfx1013", "rdna1", 20, 1024, 8),
    amd("gfx1030", "rdna2", 16, 1024, 16),
    amd("gfx1031", "rdna2", 16, 1024, 16),
    amd("gfx1032", "rdna2", 16, 1024, 16),
    amd("gfx1033", "rdna2", 16, 1024, 16),
    amd("gfx1034", "rdna2", 16, 1024, 16),
    amd("gfx1035", "rdna2", 16, 1024, 16),
    amd("gfx1036", "rdna2", 16, 1024, 16),
    amd("gfx1100", "rdna3", 16, 1536, 24),
    amd("gfx1101", "rdna3", 16, 1536, 24),
    amd("gfx1102", "rdna3", 16, 1024, 16),
    amd("gfx1103", "rdna3", 16, 1024, 16),
    amd("gfx1150", "rdna3", 16, 1024, 16),
    amd("gfx1151", "rdna3", 16, 1536, 24),
    amd("gfx1152", "rdna3", 16, 1024, 16),
    amd("gfx1153", "rdna3", 16, 1024, 16),
    amd("gfx1200", "rdna4", 16, 1536, 24),
    amd("gfx1201", "rdna4", 16, 1536, 24),
    gfx125("gfx1250"),
    gfx125("gfx1251"),
    cpu_limits,
};

struct Generation {
  bool is_amd = false;
  int major = 0;
  int minor = 0;
};

std::optional<Generation> generation_of(std::string_view name) {
  Generation result{.is_amd = name.starts_with("gfx")};
  if (!result.is_amd && !name.starts_with("sm_")) return std::nullopt;
  name.remove_prefix(3);
  const std::size_t minor_digits = result.is_amd ? 2 : 1;
  if (name.size() <= minor_digits || name.size() > minor_digits + 2 || name[0] == '0') return std::nullopt;
  if (!std::all_of(name.begin(), name.end() - 1, is_digit)) return std::nullopt;
  const char* end = name.data() + name.size();
  result.major = leading_number(name.substr(0, name.size() - minor_digits));
  if (std::from_chars(end - minor_digits, end, result.minor, result.is_amd ? 16 : 10).ptr != end) return std::nullopt;
  return result;
}

/// Whether the vendor may still add to this major version. A gap in an older one is a typing error.
bool still_grows(const Generation& generation) {
  return generation.is_amd ? generation.major == 9 || generation.major >= 11 : generation.major >= 10;
}

} // namespace

std::span<const Limits> known_architectures() { return architectures; }

const Limits* find_limits(std::string_view architecture) {
  const auto* exact = std::ranges::find(architectures, architecture, &Limits::architecture);
  if (exact != architectures.end()) return exact;
  const std::optional<Generation> wanted = generation_of(architecture);
  if (!wanted || !still_grows(*wanted)) return nullptr;
  const Limits* predecessor = nullptr;
  for (const Limits& row : architectures) {
    const std::optional<Generation> known = generation_of(row.architecture);
    if (!known || known->is_amd != wanted->is_amd || known->major > wanted->major) continue;
    // Files of 1.0 may name what lies before a row that it lacked.
    if (known->major == wanted->major && known->minor > wanted->minor)
      return row.family.empty() ? predecessor : nullptr;
    if (!row.family.empty() || known->major == wanted->major) predecessor = &row;
  }
  return predecessor;
}

int default_warp_size(std::string_view architecture) {
  const std::optional<Generation> generation = generation_of(architecture);
  return generation && generation->is_amd && generation->major == 9 ? 64 : 32;
}

Limits limits_of(const Target& target) {
  Limits limits = *find_limits(target.architecture());
  const auto take = [](int& limit, int said) { limit = said > 0 ? said : limit; };
  const DeviceLimits device = DeviceLimits::of(target);
  take(limits.threads_per_multiprocessor, device.threads_per_multiprocessor);
  take(limits.blocks_per_multiprocessor, device.blocks_per_multiprocessor);
  take(limits.shared_per_block, device.shared_per_block);
  take(limits.shared_per_multiprocessor, device.shared_per_multiprocessor);
  limits.shared_per_multiprocessor = std::max(limits.shared_per_multiprocessor, limits.shared_per_block);
  return limits;
}

bool is_known(const Target& target) { return limits_of(target).architecture == target.architecture(); }

} // namespace kiln
