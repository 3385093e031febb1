// Simulates an event, reconstructs it with plain launches, and compares the links with the reference.
#include "core/digest.hpp"
#include "core/reference.hpp"

#include <tracker/value.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace tracker {

__global__ void find_neighbours(Sector sector, Link* links);
__global__ void clean_links(const Link* links, Link* mutual, int hits);
__global__ void find_starts(Sector sector, const Link* links, Start* starts, int* count);
__global__ void fit_tracks(Sector sector, const Link* links, const Start* starts, const int* count, Track* tracks);

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "error: %s\n", cudaGetErrorString(status));
  std::exit(3);
}

template <class T> T* on_device(const std::vector<T>& values) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

template <class T> std::vector<T> on_host(const T* memory, std::size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

Detector detector_in_force() {
  std::vector<float> row_x;
  for (long row = 0; row < length("row_x"); ++row) row_x.push_back(value<float>("row_x", row));
  return {row_x,
          {value("y_bins"), value("z_bins"), value<float>("sector_slope"), value<float>("drift_length"),
           value<float>("resolution"), value<float>("window_y"), value<float>("window_z"), value<float>("max_kink"),
           value("max_candidates"), value("min_hits"), value("find_neighbours.shared_candidates"),
           value<bool>("find_neighbours.pad_candidates")}};
}

unsigned blocks_for(int items, int each) { return (items + each - 1) / each; }

int run() {
  const Detector detector = detector_in_force();
  constexpr int hits_in_a_centimetre = full_event_hits / 250;
  const Event event = simulate(detector, static_cast<int>(hits_in_a_centimetre * detector.values.drift_length), 1);
  const int hits = static_cast<int>(event.hits.size());
  const int most_tracks = (hits / detector.values.min_hits) + 1;

  const Sector sector{on_device(event.hits), on_device(event.cell_start), on_device(detector.row_x), detector.values};
  Link* neighbours = on_device(std::vector<Link>(hits));
  Link* links = on_device(std::vector<Link>(hits));
  Start* starts = on_device(std::vector<Start>(most_tracks));
  Track* tracks = on_device(std::vector<Track>(most_tracks));
  int* count = on_device(std::vector{0});

  int threads = value("find_neighbours.threads");
  find_neighbours<<<dim3(blocks_for(event.longest_row, threads), detector.rows()), threads>>>(sector, neighbours);
  threads = value("clean_links.threads");
  clean_links<<<blocks_for(hits, threads * value("clean_links.items_per_thread")), threads>>>(neighbours, links, hits);
  threads = value("find_starts.threads");
  find_starts<<<dim3(blocks_for(event.longest_row, threads), detector.rows()), threads>>>(sector, links, starts, count);
  threads = value("fit_tracks.threads");
  fit_tracks<<<blocks_for(most_tracks, threads), threads>>>(sector, links, starts, count, tracks);
  check(cudaGetLastError());

  std::vector<Track> fitted = on_host(tracks, on_host(count, 1).front());
  std::ranges::sort(fitted, {}, &Track::first_hit);
  const std::string found = digest(on_host(links, hits));
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  const bool matches = found == digest(reference::clean_links(reference::find_neighbours(detector, event, cores)));
  std::printf("%d hits, %zu tracks; links %s, tracks %s; the reference %s\n", hits, fitted.size(), found.c_str(),
              digest(fitted).c_str(), matches ? "matches" : "differs");
  return matches ? 0 : 1;
}

} // namespace
} // namespace tracker

int main() { return tracker::run(); }
