#pragma once

#include "core/event.hpp"

#include <kiln/kiln.hpp>

#include <array>
#include <numeric>

namespace tracker {

/// The four steps of one module, checked against their real signatures.
struct Kernels {
  explicit Kernels(const kiln::Module& module);

  kiln::Kernel<void(Sector, Link*)> find_neighbours;
  kiln::Kernel<void(const Link*, Link*, int)> clean_links;
  kiln::Kernel<void(Sector, const Link*, Start*, int*)> find_starts;
  kiln::Kernel<void(Sector, const Link*, const Start*, const int*, Track*)> fit_tracks;
  Values values;
};

inline constexpr std::array<const char*, 4> step_names{"find_neighbours", "clean_links", "find_starts", "fit_tracks"};
using StepTimes = std::array<double, step_names.size()>;

inline double total(const StepTimes& times) { return std::accumulate(times.begin(), times.end(), 0.0); }

struct Reconstruction {
  std::vector<Link> neighbours; ///< Before cleaning.
  std::vector<Link> links;
  std::vector<Track> tracks; ///< By first hit.
};

/// One event on a device, with room for all that is made of it. Any module of the same geometry and cuts can run it.
class Pipeline {
public:
  Pipeline(const kiln::Device& device, const Detector& detector, const Event& event);

  /// Queues every step.
  void launch(const Kernels& kernels, kiln::StreamRef stream = {});
  /// Runs every step so many times, and gives the median of each in milliseconds.
  StepTimes time(const Kernels& kernels, int repeats);
  /// Forgets the results, so that a kernel which writes nothing cannot pass for right.
  void clear(kiln::StreamRef stream = {});
  [[nodiscard]] Reconstruction download(kiln::StreamRef stream = {}) const;

private:
  void launch_step(std::size_t step, const Kernels& kernels, kiln::StreamRef stream);

  kiln::Device device_;
  int longest_row_;
  kiln::Buffer<Hit> hits_;
  kiln::Buffer<int> cell_start_;
  kiln::Buffer<float> row_x_;
  kiln::Buffer<Link> neighbours_;
  kiln::Buffer<Link> links_;
  kiln::Buffer<Start> starts_;
  kiln::Buffer<int> count_;
  kiln::Buffer<Track> tracks_;
};

} // namespace tracker
