#include "core/event.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

// Only the four operations and sqrt are used: libraries differ in sin and log, and in their distributions.
namespace tracker {
namespace {

constexpr double signal_share = 0.9;
constexpr double max_curvature = 1.0 / 600; // 0.9 GeV/c in 0.5 T.
constexpr double max_tan_lambda = 0.3;
constexpr double max_deflection = 0.05; // From the radial direction.

class Random {
public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
  }
  double within(double limit) { return between(-limit, limit); }

  /// The sum of four uniform numbers, scaled to a variance of 1.
  double normal() {
    const std::uint64_t bits = engine_();
    double sum = 0;
    for (unsigned shift = 0; shift < 64; shift += 16) sum += static_cast<double>((bits >> shift) & 0xffffU);
    return (sum / 0xffff - 2) * std::sqrt(3.0);
  }

private:
  std::mt19937_64 engine_;
};

struct Deposit {
  int row;
  int particle;
  Hit hit;
};

/// Appends a random helix's hits, unless it leaves the sector.
bool add_track(const Detector& detector, Random& random, Event& event, std::vector<Deposit>& deposits) {
  const double first_x = detector.row_x.front();
  const double depth = detector.row_x.back() - first_x;
  const double length = detector.values.drift_length;
  const Particle particle{random.within(max_curvature), random.within(std::min(max_tan_lambda, length / depth / 2))};
  const double first_y = random.within(detector.half_width(0));
  const double first_z = random.between(0, length);
  const double first_sin = first_y / first_x + random.within(max_deflection) - particle.curvature * depth / 2;

  const std::size_t before = deposits.size();
  for (int row = 0; row < detector.rows(); ++row) {
    const double dx = detector.row_x[row] - first_x;
    const double sine = first_sin + particle.curvature * dx;
    const double dy = dx * (first_sin + sine) / (std::sqrt(1 - first_sin * first_sin) + std::sqrt(1 - sine * sine));
    const double chord = std::sqrt(dx * dx + dy * dy);
    const double turn = chord * particle.curvature;
    const double z = first_z + particle.tan_lambda * chord * (1 + turn * turn / 24);
    if (std::isnan(z) || std::abs(first_y + dy) > detector.half_width(row) || z < 0 || z > length) {
      deposits.resize(before);
      return false;
    }
    const double error = detector.values.resolution;
    deposits.push_back({row,
                        static_cast<int>(event.particles.size()),
                        {static_cast<float>(first_y + dy + error * random.normal()),
                         static_cast<float>(z + error * random.normal())}});
  }
  event.particles.push_back(particle);
  return true;
}

/// A counting sort, which keeps the order within a cell.
void sort_into_cells(const Detector& detector, const std::vector<Deposit>& deposits, Event& event) {
  const auto cell_of = [&](const Deposit& deposit) {
    return detector.first_cell(deposit.row) + detector.z_bin(deposit.hit.z) * detector.values.y_bins +
           detector.y_bin(deposit.row, deposit.hit.y);
  };
  event.cell_start.assign(detector.first_cell(detector.rows()) + 1, 0);
  for (const Deposit& deposit : deposits) ++event.cell_start[cell_of(deposit) + 1];
  std::partial_sum(event.cell_start.begin(), event.cell_start.end(), event.cell_start.begin());

  std::vector<int> next = event.cell_start;
  event.hits.resize(deposits.size());
  event.truth.resize(deposits.size());
  for (const Deposit& deposit : deposits) {
    const int index = next[cell_of(deposit)]++;
    event.hits[index] = deposit.hit;
    event.truth[index] = deposit.particle;
  }
  for (int row = 0; row < detector.rows(); ++row)
    event.longest_row = std::max(event.longest_row, event.cell_start[detector.first_cell(row + 1)] -
                                                        event.cell_start[detector.first_cell(row)]);
}

} // namespace

Event simulate(const Detector& detector, int hits, std::uint64_t seed) {
  Random random(seed);
  Event event;
  std::vector<Deposit> deposits;
  deposits.reserve(hits);
  for (int tracks = static_cast<int>(signal_share * hits / detector.rows()); tracks > 0;)
    if (add_track(detector, random, event, deposits)) --tracks;
  for (int row = 0; std::ssize(deposits) < hits; row = (row + 1) % detector.rows())
    deposits.push_back({row,
                        noise,
                        {static_cast<float>(random.within(detector.half_width(row))),
                         static_cast<float>(random.between(0, detector.values.drift_length))}});
  sort_into_cells(detector, deposits, event);
  return event;
}

} // namespace tracker
