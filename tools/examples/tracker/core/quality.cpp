#include "core/quality.hpp"

#include <algorithm>

namespace tracker {

int particle_of(const Event& event, const std::vector<Link>& links, const Track& track) {
  constexpr float worst_chi2_per_freedom = 3;
  constexpr int helix_parameters = 5;
  if (!(track.chi2 <= worst_chi2_per_freedom * static_cast<float>(2 * track.hits - helix_parameters))) return noise;

  std::vector<int> particles;
  for (int hit = track.first_hit; hit != no_hit && std::ssize(particles) < track.hits; hit = links.at(hit).up)
    particles.push_back(event.truth.at(hit));
  if (particles.empty()) return noise;
  std::ranges::sort(particles);
  const int commonest = particles[particles.size() / 2];
  return 10 * std::ranges::count(particles, commonest) >= 9 * track.hits ? commonest : noise;
}

double efficiency(const Event& event, const Reconstruction& result) {
  std::vector<bool> found(event.particles.size());
  for (const Track& track : result.tracks)
    if (const int particle = particle_of(event, result.links, track); particle != noise) found[particle] = true;
  return static_cast<double>(std::count(found.begin(), found.end(), true)) / static_cast<double>(found.size());
}

std::size_t differences(const std::vector<Link>& a, const std::vector<Link>& b) {
  std::size_t count = 0;
  for (std::size_t hit = 0; hit < a.size(); ++hit) count += a[hit].up != b[hit].up || a[hit].down != b[hit].down;
  return count;
}

bool identical(const Reconstruction& a, const Reconstruction& b) {
  return differences(a.neighbours, b.neighbours) == 0 && differences(a.links, b.links) == 0 &&
         std::ranges::equal(std::as_bytes(std::span(a.tracks)), std::as_bytes(std::span(b.tracks)));
}

} // namespace tracker
