#include "app/options.hpp"
#include "app/summary.hpp"
#include "app/tuning.hpp"
#include "core/reference.hpp"

#include <tracker/program.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

namespace tracker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int cpu_event_hits = 200'000;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

kiln::Device choose_device(const Options& options) {
  if (!options.target.empty()) return kiln::Device::for_target(options.target);
  try {
    return kiln::Device::gpu();
  } catch (const kiln::UnavailableError&) {
    std::cerr << "No GPU found (`kiln devices` says why): using the CPU"
              << (options.hits == 0 ? ", with a smaller event.\n" : ".\n");
    return kiln::Device::cpu();
  }
}

kiln::Settings make_settings(const Options& options, const kiln::Target& target, int hits) {
  kiln::Settings settings(program(), target);
  fit_sector_to(settings, hits);
  for (const std::string& file : options.configs) settings.apply_file(file);
  for (const std::string& assignment : options.assignments) settings.apply_assignment(assignment);
  settings.check();
  return settings;
}

kiln::CompileOptions compile_options(const Options& options) {
  return {.jobs = options.jobs,
          .cache = {.enabled = !options.no_cache, .directory = options.cache},
          .on_notice = [](const kiln::Diagnostic& notice) { std::cerr << notice.text() << '\n'; }};
}

/// Without `strict`, rounding may tip a near tie between two triplets.
std::size_t allowed_differences(const kiln::Settings& settings, std::size_t hits) {
  return settings.value<std::string>("find_neighbours.math") == "strict" ? 0 : hits / 1000;
}

void judge(const kiln::Settings& settings, const Event& event, const Reconstruction& result, Summary& summary) {
  const auto start = Clock::now();
  const std::vector<Link> neighbours =
      reference::find_neighbours(Detector(settings), event, static_cast<int>(std::thread::hardware_concurrency()));
  const std::vector<Link> links = reference::clean_links(neighbours);
  summary.reference_ms = milliseconds_since(start);

  summary.hits = event.hits.size();
  summary.particles = event.particles.size();
  summary.tracks = result.tracks.size();
  summary.efficiency = efficiency(event, result);
  summary.differing_links = std::max(differences(result.neighbours, neighbours), differences(result.links, links));
  summary.matches_reference = summary.differing_links <= allowed_differences(settings, summary.hits);
  summary.event_digest = digest(event.hits);
  summary.links_digest = digest(result.links);
  summary.tracks_digest = digest(result.tracks);
}

int run(const Options& options) {
  const auto start = Clock::now();
  const kiln::Device device = choose_device(options);
  const bool on_cpu = device.target().backend() == kiln::Backend::cpu;
  const int hits = options.hits != 0 ? options.hits : on_cpu ? cpu_event_hits : full_event_hits;
  const kiln::Settings settings = make_settings(options, device.target(), hits);
  const Detector detector(settings);

  // The workers compile while this thread simulates.
  const kiln::Compilation compilation = kiln::compile_async(settings, compile_options(options));
  Summary summary;
  const auto simulation_start = Clock::now();
  const Event event = simulate(detector, hits, options.seed);
  summary.simulation_ms = milliseconds_since(simulation_start);
  Pipeline pipeline(device, detector, event);
  kiln::Module module = device.load(compilation.get());
  summary.start_up_ms = milliseconds_since(start);

  if (options.tune) module = tune(device, module, pipeline, options, compile_options(options));
  pipeline.clear();
  summary.step_ms = pipeline.time(Kernels(module), options.repeats);
  judge(settings, event, pipeline.download(), summary);
  (options.json ? print_json : print_text)(device, module.image(), summary);
  return summary.matches_reference ? 0 : 1;
}

} // namespace
} // namespace tracker

int main(int argc, char** argv) {
  try {
    const auto parsed = tracker::parse_options(argc, argv);
    if (const int* code = std::get_if<int>(&parsed)) return *code;
    return tracker::run(std::get<tracker::Options>(parsed));
  } catch (const kiln::Error& error) {
    std::cerr << error.what() << '\n';
    return kiln::exit_code(error);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
