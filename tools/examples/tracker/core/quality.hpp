#pragma once

#include "core/pipeline.hpp"

#include <span>

namespace tracker {

/// The particle that left nine tenths of a track's hits, if the fit is good; otherwise `noise`.
[[nodiscard]] int particle_of(const Event& event, const std::vector<Link>& links, const Track& track);

/// The share of the particles that some track stands for.
[[nodiscard]] double efficiency(const Event& event, const Reconstruction& result);

/// How many hits are linked differently in the two.
[[nodiscard]] std::size_t differences(const std::vector<Link>& a, const std::vector<Link>& b);

/// Bit for bit.
[[nodiscard]] bool identical(const Reconstruction& a, const Reconstruction& b);

/// 64 bits of FNV-1a, in hex.
[[nodiscard]] std::string digest_of_bytes(std::span<const std::byte> bytes);
template <class T> [[nodiscard]] std::string digest(const std::vector<T>& values) {
  return digest_of_bytes(std::as_bytes(std::span(values)));
}

} // namespace tracker
