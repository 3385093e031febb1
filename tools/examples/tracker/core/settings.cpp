// The detector, from the settings of a program with handles.

#include "core/detector.hpp"

#include <kiln/settings.hpp>

#include <algorithm>
#include <cmath>

namespace tracker {

Values values_in(const kiln::Settings& settings) {
  return {.y_bins = settings.value<int>("y_bins"),
          .z_bins = settings.value<int>("z_bins"),
          .sector_slope = settings.value<float>("sector_slope"),
          .drift_length = settings.value<float>("drift_length"),
          .resolution = settings.value<float>("resolution"),
          .window_y = settings.value<float>("window_y"),
          .window_z = settings.value<float>("window_z"),
          .max_kink = settings.value<float>("max_kink"),
          .max_candidates = settings.value<int>("max_candidates"),
          .min_hits = settings.value<int>("min_hits"),
          .shared_candidates = settings.value<int>("find_neighbours.shared_candidates"),
          .pad_candidates = settings.value<bool>("find_neighbours.pad_candidates")};
}

Detector::Detector(const kiln::Settings& settings)
    : row_x(settings.value<std::vector<float>>("row_x")), values(values_in(settings)) {
  const int expected = settings.value<int>("rows");
  const auto too_close = [](float inner, float outer) { return !(outer - inner >= 0.01F); };
  if (rows() != expected || row_x.front() < 10 || row_x.back() > 500 ||
      std::ranges::adjacent_find(row_x, too_close) != row_x.end())
    throw kiln::InputError(kiln::Diagnostic{.where = settings.parameter("row_x").origin.where,
                                            .message = "row_x needs " + std::to_string(expected) +
                                                       " values from 10 to 500, each at least 0.01 above the last",
                                            .key = "row_x"});
}

void fit_sector_to(kiln::Settings& settings, int hits) {
  const double full_length = settings.value<float>("drift_length");
  const double length = std::max(2.0, std::ceil(full_length * hits / full_event_hits));
  settings.set("drift_length", static_cast<float>(length));
  settings.set("z_bins", static_cast<int>(length));
}

} // namespace tracker
