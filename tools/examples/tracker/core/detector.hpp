#pragma once

#include "tracker/types.hpp"

#include <utility>
#include <vector>

namespace kiln {
class Settings;
}

namespace tracker {

inline constexpr int full_event_hits = 2'600'000;

/// The geometry and cuts that the kernels are baked with.
struct Detector {
  /// Throws kiln::InputError for rows that no chamber could have.
  explicit Detector(const kiln::Settings& settings);
  Detector(std::vector<float> rows, const Values& cuts) : row_x(std::move(rows)), values(cuts) {}

  [[nodiscard]] int rows() const { return static_cast<int>(row_x.size()); }
  [[nodiscard]] float half_width(int row) const { return values.sector_slope * row_x[row]; }
  [[nodiscard]] int first_cell(int row) const { return row * values.z_bins * values.y_bins; }
  [[nodiscard]] int y_bin(int row, float y) const;
  [[nodiscard]] int z_bin(float z) const;

  std::vector<float> row_x;
  Values values;
};

[[nodiscard]] Values values_in(const kiln::Settings& settings);

/// Makes the sector a slice along z in which so many hits lie as densely as in a full event.
void fit_sector_to(kiln::Settings& settings, int hits);

} // namespace tracker
