#pragma once

#include <kiln/kiln.hpp>

#include <algorithm>

/// The median time of `work`, in milliseconds.
template <class Work> double milliseconds_of(const kiln::Device& device, const Work& work) {
  std::array<double, 9> times{};
  const kiln::Event start = device.event();
  const kiln::Event stop = device.event();
  for (double& time : times) {
    start.record();
    work();
    stop.record();
    time = stop.milliseconds_since(start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}
