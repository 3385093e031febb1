#pragma once

#include "src/support/cores.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace kiln::bench {

/// Calls `action(first, end)` for batches that cover the rows, on up to `cores` threads. It must not throw.
template <class Action> void for_each_batch(int rows, int cores, const Action& action) {
  constexpr int batch = 4096;
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int first = next.fetch_add(batch); first < rows; first = next.fetch_add(batch))
      action(first, std::min(rows, first + batch));
  };
  std::vector<std::jthread> others(std::min(cores - 1, rows / batch));
  for (std::jthread& other : others) other = std::jthread(work);
  work();
}

template <class Action> void for_each_row(int rows, const Action& action) {
  for_each_batch(rows, usable_cores(), [&](int first, int end) {
    for (int row = first; row < end; ++row) action(row);
  });
}

} // namespace kiln::bench
