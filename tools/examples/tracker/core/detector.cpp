#include "core/detector.hpp"

#include <algorithm>

namespace tracker {
namespace {

int bin(float position, int bins) { return std::clamp(static_cast<int>(position), 0, bins - 1); }

} // namespace

int Detector::y_bin(int row, float y) const {
  const float half = half_width(row);
  return bin((y + half) * (static_cast<float>(values.y_bins) / (2 * half)), values.y_bins);
}

int Detector::z_bin(float z) const {
  return bin(z * (static_cast<float>(values.z_bins) / values.drift_length), values.z_bins);
}

} // namespace tracker
