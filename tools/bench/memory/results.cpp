#include "tools/bench/memory/results.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::bench {

bool MemoryResult::correct() const {
  return fault.empty() && std::ranges::all_of(chunks, &std::string::empty, &ChunkResult::fault);
}

std::string MemoryResult::title() const {
  if (order.empty()) return fmt::format("{}, {}", test, mode);
  return fmt::format("{}, {}-byte elements, {} order, {}, blocks: {}", test, element_bytes, order, mode,
                     blocks ? std::to_string(*blocks) : "all");
}

std::optional<double> MemoryReport::share_of_peak(double gb_per_s) const {
  if (device.peak_bytes_per_second <= 0) return std::nullopt;
  return gb_per_s * 1e9 / device.peak_bytes_per_second;
}

std::string MemoryReport::heading() const {
  const double peak = device.peak_bytes_per_second / 1e9;
  return fmt::format("{} ({}), peak {}; {} in {} chunk{}; medians of {}", device.name, device.target,
                     peak > 0 ? fmt::format("{:.0f} GB/s", peak) : "unknown", bytes_text(layout.bytes),
                     layout.chunks.size(), layout.chunks.size() == 1 ? "" : "s", repeats);
}

void flag_slow_chunks(std::vector<ChunkResult>& chunks, double margin) {
  for (ChunkResult& own : chunks) {
    std::vector<double> peers;
    for (const ChunkResult& other : chunks) {
      const auto [smaller, larger] = std::minmax(own.chunk.size, other.chunk.size);
      if (&other != &own && other.rate && larger - smaller <= smaller / 4) peers.push_back(other.rate->median);
    }
    if (peers.empty() || !own.rate) continue;
    const double usual = spread_of(peers).median;
    own.slow = own.rate->median < (1 - margin) * usual && own.rate->max < usual;
  }
}

} // namespace kiln::bench
