#pragma once

#include "core/detector.hpp"

#include <cstdint>

namespace tracker {

inline constexpr int noise = -1;

/// What the simulation knows of a track.
struct Particle {
  double curvature;
  double tan_lambda;
};

struct Event {
  std::vector<Hit> hits;       ///< Sorted by row, z bin and y bin.
  std::vector<int> cell_start; ///< The first hit of each cell, and then the number of hits.
  std::vector<int> truth;      ///< For each hit its particle, or `noise`.
  std::vector<Particle> particles;
  int longest_row = 0; ///< In hits.
};

/// Helices that cross every row, and a tenth of noise. The same arguments give the same bits on any machine.
[[nodiscard]] Event simulate(const Detector& detector, int hits, std::uint64_t seed);

} // namespace tracker
