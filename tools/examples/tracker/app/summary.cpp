#include "app/summary.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace tracker {
namespace {

std::size_t cached_kernels(const kiln::Image& image) {
  return std::ranges::count(image.kernels(), true, &kiln::CompiledKernel::cached);
}

} // namespace

void print_text(const kiln::Device& device, const kiln::Image& image, const Summary& summary) {
  const std::size_t cached = cached_kernels(image);
  fmt::print("device      {} ({}, warp size {})\n", device.info().name, device.target().name(),
             device.target().warp_size());
  fmt::print("kernels     {} compiled, {} cached ({})\n", image.kernels().size() - cached, cached, image.compiler());
  fmt::print("start-up    {:.0f} ms, with {:.0f} ms of simulation beside the compile\n", summary.start_up_ms,
             summary.simulation_ms);
  fmt::print("event       {} hits, {} simulated tracks\n\n", summary.hits, summary.particles);
  fmt::print("  {:<16} {:>8} {:>10} {:>10}\n", "kernel", "threads", "registers", "ms");
  for (std::size_t step = 0; step < step_names.size(); ++step) {
    const kiln::Resources& resources = image.kernel(step_names[step]).resources;
    fmt::print("  {:<16} {:>8} {:>10} {:>10.3f}\n", step_names[step], resources.max_threads,
               resources.registers > 0 ? std::to_string(resources.registers) : "-", summary.step_ms[step]);
  }
  fmt::print("  {:<36} {:>10.3f}\n\n", "all", total(summary.step_ms));
  fmt::print("efficiency  {:.4f}, from {} fitted chains\n", summary.efficiency, summary.tracks);
  fmt::print("links       {} the host reference ({} differ; it took {:.0f} ms)\n",
             summary.matches_reference ? "match" : "DO NOT match", summary.differing_links, summary.reference_ms);
}

void print_json(const kiln::Device& device, const kiln::Image& image, const Summary& summary) {
  nlohmann::ordered_json kernels;
  for (std::size_t step = 0; step < step_names.size(); ++step) {
    const kiln::CompiledKernel& kernel = image.kernel(step_names[step]);
    kernels.push_back({{"name", kernel.name},
                       {"cached", kernel.cached},
                       {"threads", kernel.resources.max_threads},
                       {"registers", kernel.resources.registers},
                       {"ms", summary.step_ms[step]}});
  }
  const nlohmann::ordered_json all{{"device", device.info().name},
                                   {"target", device.target().name()},
                                   {"warp_size", device.target().warp_size()},
                                   {"compiler", image.compiler()},
                                   {"compiled", image.kernels().size() - cached_kernels(image)},
                                   {"cached", cached_kernels(image)},
                                   {"start_up_ms", summary.start_up_ms},
                                   {"simulation_ms", summary.simulation_ms},
                                   {"reference_ms", summary.reference_ms},
                                   {"kernel_ms", total(summary.step_ms)},
                                   {"kernels", kernels},
                                   {"hits", summary.hits},
                                   {"simulated_tracks", summary.particles},
                                   {"fitted_tracks", summary.tracks},
                                   {"efficiency", summary.efficiency},
                                   {"matches_reference", summary.matches_reference},
                                   {"differing_links", summary.differing_links},
                                   {"event_digest", summary.event_digest},
                                   {"links_digest", summary.links_digest},
                                   {"tracks_digest", summary.tracks_digest}};
  fmt::print("{}\n", all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

} // namespace tracker
