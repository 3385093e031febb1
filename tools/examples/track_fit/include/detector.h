#pragma once

#include <array>

constexpr float layer_pitch = 4; // cm

/// Where a track crosses each layer, across the beam.
using Hits = std::array<float, LAYERS>;

/// The variance of the angle by which a layer deflects a track.
__device__ float scattering(int layer);
