#pragma once

#include "tools/bench/memory/arena.hpp"
#include "tools/bench/memory/results.hpp"

namespace kiln::bench {

struct Schedule {
  std::string mode{};      ///< "sequential", "concurrent" or "single".
  std::size_t streams = 1; ///< For "concurrent".
  int warmup = 0;
  int repeats = 1;
};

/// Times a traffic on every chunk and verifies what it did. Fills in the result's chunks, rate and faults.
void measure(const Arena& arena, const Traffic& traffic, const Schedule& schedule, MemoryResult& result);

} // namespace kiln::bench
