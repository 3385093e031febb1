#pragma once

#include "core/digest.hpp"
#include "core/pipeline.hpp"

namespace tracker {

/// The particle that left nine tenths of a track's hits, if the fit is good; otherwise `noise`.
[[nodiscard]] int particle_of(const Event& event, const std::vector<Link>& links, const Track& track);

/// The share of the particles that some track stands for.
[[nodiscard]] double efficiency(const Event& event, const Reconstruction& result);

/// How many hits are linked differently in the two.
[[nodiscard]] std::size_t differences(const std::vector<Link>& a, const std::vector<Link>& b);

/// Bit for bit.
[[nodiscard]] bool identical(const Reconstruction& a, const Reconstruction& b);

} // namespace tracker
