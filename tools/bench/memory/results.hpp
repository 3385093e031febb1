#pragma once

#include "tools/bench/harness/numbers.hpp"
#include "tools/bench/harness/session.hpp"
#include "tools/bench/memory/layout.hpp"

namespace kiln::bench {

struct ChunkResult {
  Chunk chunk{};
  std::optional<Spread> rate{}; ///< In GB/s. A chunk has none of its own where one launch takes all.
  bool slow = false;
  std::string fault{};
};

struct MemoryResult {
  std::string test{}; ///< "read", "write", "copy", or "memcpy" for the driver's copy.
  std::string mode{};
  // The driver's copy has none of these four.
  std::string order{};
  int element_bytes = 0;
  std::optional<std::int64_t> blocks{}; ///< Nothing for as many as cover a chunk.
  NamedValues values{};

  std::vector<ChunkResult> chunks{};
  Spread rate{};       ///< Of all chunks together.
  std::string fault{}; ///< One that cannot be put down to a chunk.
  std::optional<double> of_memcpy{};

  [[nodiscard]] bool correct() const;
  [[nodiscard]] std::string title() const;
};

struct MemoryReport {
  DeviceInfo device{};
  Layout layout{};
  int repeats = 0;
  std::vector<MemoryResult> results{};
  std::vector<std::string> notes{};

  /// Nothing if the device's peak is unknown.
  [[nodiscard]] std::optional<double> share_of_peak(double gb_per_s) const;
  [[nodiscard]] std::string heading() const;
};

/// A chunk is slow if its median lies more than `margin` below that of the others of about its size, and none of
/// its runs reaches theirs.
void flag_slow_chunks(std::vector<ChunkResult>& chunks, double margin);

[[nodiscard]] std::string to_text(const MemoryReport& report, const MemoryResult& result);
[[nodiscard]] std::string to_json(const MemoryReport& report);
[[nodiscard]] std::string to_csv(const MemoryReport& report);
[[nodiscard]] std::string to_html(const MemoryReport& report);

} // namespace kiln::bench
