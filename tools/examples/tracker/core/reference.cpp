#include "core/reference.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace tracker::reference {
namespace {

struct Neighbour {
  int hit;
  float y_slope;
  float z_slope;
};

/// The hits of row `to` that lie in the window of `middle`, which is in row `from`.
void gather(const Detector& detector, const Event& event, Hit middle, int from, int to, std::vector<Neighbour>& found) {
  const Values& values = detector.values;
  const float per_dx = 1 / (detector.row_x[to] - detector.row_x[from]);
  const float centre = middle.y * (detector.row_x[to] / detector.row_x[from]);
  const Hit low{centre - values.window_y, middle.z - values.window_z};
  const Hit high{centre + values.window_y, middle.z + values.window_z};
  const int y_first = detector.y_bin(to, low.y);
  const int y_last = detector.y_bin(to, high.y);
  const int z_last = detector.z_bin(high.z);

  found.clear();
  for (int z = detector.z_bin(low.z); z <= z_last; ++z) {
    const int* cells = &event.cell_start[detector.first_cell(to) + z * values.y_bins];
    for (int index = cells[y_first]; index < cells[y_last + 1]; ++index) {
      const Hit hit = event.hits[index];
      if (hit.y >= low.y && hit.y <= high.y && hit.z >= low.z && hit.z <= high.z)
        found.push_back({index, (hit.y - middle.y) * per_dx, (hit.z - middle.z) * per_dx});
    }
  }
}

Link straightest(const std::vector<Neighbour>& above, const std::vector<Neighbour>& below, float max_kink) {
  Link link{no_hit, no_hit};
  float least = max_kink * max_kink;
  for (const Neighbour& down : below)
    for (const Neighbour& up : above) {
      const float y = up.y_slope - down.y_slope;
      const float z = up.z_slope - down.z_slope;
      if (y * y + z * z < least) {
        least = y * y + z * z;
        link = {up.hit, down.hit};
      }
    }
  return link;
}

void link_row(const Detector& detector, const Event& event, int row, std::vector<Link>& links) {
  std::vector<Neighbour> above;
  std::vector<Neighbour> below;
  const int end = event.cell_start[detector.first_cell(row + 1)];
  for (int hit = event.cell_start[detector.first_cell(row)]; hit < end; ++hit) {
    gather(detector, event, event.hits[hit], row, row + row_step, above);
    if (std::ssize(above) > detector.values.max_candidates) above.resize(detector.values.max_candidates);
    gather(detector, event, event.hits[hit], row, row - row_step, below);
    links[hit] = straightest(above, below, detector.values.max_kink);
  }
}

} // namespace

std::vector<Link> find_neighbours(const Detector& detector, const Event& event, int threads) {
  std::vector<Link> links(event.hits.size(), {no_hit, no_hit});
  std::atomic<int> next_row = row_step;
  std::vector<std::jthread> pool(std::max(threads, 1));
  for (std::jthread& thread : pool)
    thread = std::jthread([&] {
      for (int row = next_row++; row < detector.rows() - row_step; row = next_row++)
        link_row(detector, event, row, links);
    });
  pool.clear();
  return links;
}

std::vector<Link> clean_links(const std::vector<Link>& links) {
  std::vector<Link> mutual(links.size(), {no_hit, no_hit});
  for (int hit = 0; hit < std::ssize(links); ++hit)
    if (const int up = links[hit].up; up != no_hit && links[up].down == hit) {
      mutual[hit].up = up;
      mutual[up].down = hit;
    }
  return mutual;
}

} // namespace tracker::reference
