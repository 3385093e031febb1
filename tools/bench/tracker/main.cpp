// The tracker's neighbour finder on the CPU back end against plain C++, and on a GPU what tuning and baking gain.

#include "core/quality.hpp"
#include "core/reference.hpp"
#include "tools/bench/harness/compare.hpp"

#include <tracker/program.hpp>

namespace {

using namespace tracker;
namespace benchmarks = kiln::benchmarks;

void cpu_against_reference() {
  constexpr int hits = 300'000;
  const kiln::Device device = kiln::Device::cpu();
  kiln::Settings settings(program(), device.target());
  fit_sector_to(settings, hits);
  const Detector detector(settings);
  const Event event = simulate(detector, hits, 1);
  Pipeline pipeline(device, detector, event);
  const Kernels plain(device.load(kiln::compile(settings)));
  settings.set("find_neighbours.shared_candidates", 16);
  const Kernels unpadded(device.load(kiln::compile(settings)));
  const Kernels padded(device.load(kiln::compile(settings.set("find_neighbours.pad_candidates", true))));

  const int threads = device.info().multiprocessors;
  std::vector<Link> expected;
  const auto finder = [&](const Kernels& kernels) { return [&] { return pipeline.time(kernels, 1).front(); }; };
  const std::vector<double> ms = benchmarks::in_turn(
      5, {[&] {
            return 1000 * benchmarks::seconds([&] { expected = reference::find_neighbours(detector, event, threads); });
          },
          finder(unpadded), finder(padded), finder(plain)});
  if (differences(pipeline.download().neighbours, expected) != 0)
    throw kiln::Error("the links differ from the reference");
  fmt::print(
      "tracker on {} threads: neighbour finder {:.1f} ms, host reference {:.1f} ms, ratio {:.2f} (aim: at most 3)\n",
      threads, ms[3], ms[0], ms[3] / ms[0]);
  fmt::print("  with 16 shared candidates {:.1f} ms, and padded {:.1f} ms\n", ms[1], ms[2]);
}

/// The defaults with no `targets` section applied to what can be tuned.
kiln::Settings generic(kiln::Settings settings) {
  // No section names this architecture.
  for (const kiln::Parameter& parameter : settings.for_target(kiln::Target("sm_75")).parameters())
    if (parameter.tune) settings.set(parameter.name, *parameter.value);
  return settings;
}

void gpu_variants() {
  const kiln::Device device = kiln::Device::gpu();
  const kiln::Settings shipped(program(), device.target());
  const bool padded = shipped.value<bool>("find_neighbours.pad_candidates");
  const std::vector<std::pair<std::string, kiln::Settings>> variants{
      {"this GPU's defaults", shipped},
      {"  read at run time", kiln::Settings(shipped).set("baked", false)},
      {padded ? "  not padded" : "  padded", kiln::Settings(shipped).set("find_neighbours.pad_candidates", !padded)},
      {"generic defaults", generic(shipped)},
      {"  read at run time", generic(shipped).set("baked", false)}};
  const Detector detector(shipped);
  Pipeline pipeline(device, detector, simulate(detector, full_event_hits, 1));

  std::optional<Reconstruction> expected;
  std::vector<std::function<double()>> sides;
  for (const auto& [name, settings] : variants) {
    const Kernels kernels(device.load(kiln::compile(settings)));
    pipeline.clear();
    pipeline.launch(kernels);
    if (!expected) expected = pipeline.download();
    if (!identical(pipeline.download(), *expected)) throw kiln::Error("the results differ: " + name);
    sides.emplace_back([&pipeline, kernels] { return pipeline.time(kernels, 3).front(); });
    sides.emplace_back([&pipeline, kernels] { return total(pipeline.time(kernels, 3)); });
  }
  const std::vector<double> ms = benchmarks::in_turn(21, sides);
  fmt::print("tracker on {}, with identical results:\n", device.info().name);
  for (std::size_t at = 0; at < variants.size(); ++at)
    fmt::print("  {:<20} neighbour finder {:.3f} ms ({:.2f}), all kernels {:.3f} ms ({:.2f})\n", variants[at].first,
               ms[2 * at], ms[2 * at] / ms[0], ms[2 * at + 1], ms[2 * at + 1] / ms[1]);
}

} // namespace

int main() {
  const int on_cpu = benchmarks::run("tracker on the CPU", cpu_against_reference);
  return std::max(on_cpu, benchmarks::run("tracker on a GPU", gpu_variants));
}
