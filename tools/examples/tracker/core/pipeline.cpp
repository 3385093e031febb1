#include "core/pipeline.hpp"

#include <algorithm>

namespace tracker {

Kernels::Kernels(const kiln::Module& module)
    : find_neighbours(module.kernel<void(Sector, Link*)>("find_neighbours")),
      clean_links(module.kernel<void(const Link*, Link*, int)>("clean_links")),
      find_starts(module.kernel<void(Sector, const Link*, Start*, int*)>("find_starts")),
      fit_tracks(module.kernel<void(Sector, const Link*, const Start*, const int*, Track*)>("fit_tracks")),
      values(values_in(module.settings())) {}

// Chains share no hit, which bounds their number.
Pipeline::Pipeline(const kiln::Device& device, const Detector& detector, const Event& event)
    : device_(device), longest_row_(event.longest_row), hits_(device, event.hits),
      cell_start_(device, event.cell_start), row_x_(device, detector.row_x), neighbours_(device, hits_.size()),
      links_(device, hits_.size()), starts_(device, hits_.size() / detector.values.min_hits + 1), count_(device, 1),
      tracks_(device, starts_.size()) {
  if (longest_row_ > std::numeric_limits<unsigned short>::max())
    throw kiln::InputError("a row has " + std::to_string(longest_row_) + " hits, more than `storage` can number");
}

void Pipeline::launch_step(std::size_t step, const Kernels& kernels, kiln::StreamRef stream) {
  const Sector sector{hits_, cell_start_, row_x_, kernels.values};
  const kiln::Grid each_row = kiln::cover(longest_row_, row_x_.size());
  const int hits = static_cast<int>(hits_.size());
  switch (step) {
  case 0: kernels.find_neighbours.launch(each_row, stream, sector, neighbours_); break;
  case 1: kernels.clean_links.launch(kiln::cover(hits), stream, neighbours_, links_, hits); break;
  case 2:
    count_.fill_bytes(0, stream);
    kernels.find_starts.launch(each_row, stream, sector, links_, starts_, count_);
    break;
  default: kernels.fit_tracks.launch(kiln::automatic(), stream, sector, links_, starts_, count_, tracks_);
  }
}

void Pipeline::launch(const Kernels& kernels, kiln::StreamRef stream) {
  for (std::size_t step = 0; step < step_names.size(); ++step) launch_step(step, kernels, stream);
}

StepTimes Pipeline::time(const Kernels& kernels, int repeats) {
  std::vector<kiln::Event> marks;
  while (marks.size() <= step_names.size()) marks.push_back(device_.event());
  std::array<std::vector<double>, step_names.size()> samples;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    marks.front().record();
    for (std::size_t step = 0; step < samples.size(); ++step) {
      launch_step(step, kernels, {});
      marks[step + 1].record();
    }
    for (std::size_t step = 0; step < samples.size(); ++step)
      samples[step].push_back(marks[step + 1].milliseconds_since(marks[step]));
  }
  StepTimes medians{};
  for (std::size_t step = 0; step < samples.size(); ++step) {
    std::ranges::sort(samples[step]);
    medians[step] = samples[step][(repeats - 1) / 2];
  }
  return medians;
}

void Pipeline::clear(kiln::StreamRef stream) {
  neighbours_.fill_bytes(0xff, stream);
  links_.fill_bytes(0xff, stream);
  tracks_.fill_bytes(0, stream);
}

Reconstruction Pipeline::download(kiln::StreamRef stream) const {
  Reconstruction result{neighbours_.download(stream), links_.download(stream), {}};
  result.tracks.resize(std::min<std::size_t>(count_.download(stream).front(), tracks_.size()));
  device_.download(result.tracks.data(), tracks_.data(), result.tracks.size() * sizeof(Track), stream);
  std::ranges::sort(result.tracks, {}, &Track::first_hit);
  return result;
}

} // namespace tracker
