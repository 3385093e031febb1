// Late bounds against early ones, on copies of the two examples: the time to change a bound, and the kernels' own.
// It runs in the repository's root: bench_late_bounds [EIGEN_FOLDER]

#include "core/pipeline.hpp"
#include "src/params/resolved.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tools/bench/harness/compare.hpp"

#include <kiln/kiln.hpp>

namespace {

using namespace kiln;
namespace fs = std::filesystem;

constexpr int rounds = 41;

void edit(const fs::path& file, std::string_view from, const std::string& to) {
  const std::string text = read_file(file).value();
  if (text.find(from) == std::string::npos) throw Error(fmt::format("{} lacks {}", file.string(), from));
  write_file(file, replace_all(text, from, to));
}

void report(const std::string& what, double early_ms, double late_ms) {
  fmt::print("  {:<18} early {:.4f} ms, late {:.4f} ms, ratio {:.3f} (aim: at most 1.02)\n", what, early_ms, late_ms,
             late_ms / early_ms);
}

void time_tracker() {
  const Device device = Device::gpu();
  const Settings early(Program::from_file("params/tracker.json"), device.target());
  const TemporaryDirectory copy;
  for (const char* folder : {"params", "kernels"}) fs::copy(folder, copy.path() / folder, fs::copy_options::recursive);
  // Its kernels read `threads`, so the copy has the numbers.
  for (const params::Kernel& kernel : params::resolve(early).kernels)
    edit(copy.path() / "params" / kernel.source, "P::threads", std::to_string(kernel.block_size()));
  edit(copy.path() / "params/tracker.json", R"("name": "tracker",)", R"("name": "tracker", "bounds": "late",)");
  const Settings late(Program::from_file(copy.path() / "params/tracker.json"), device.target());

  const tracker::Detector detector(early);
  tracker::Pipeline pipeline(device, detector, tracker::simulate(detector, tracker::full_event_hits, 1));
  std::vector<std::function<double()>> sides;
  for (const Settings& settings : {early, late})
    sides.emplace_back([&pipeline, kernels = tracker::Kernels(device.load(compile(settings)))] {
      return tracker::total(pipeline.time(kernels, 3));
    });
  const std::vector<double> ms = benchmarks::in_turn(rounds, sides);
  report("the tracker", ms[0], ms[1]);
}

using Hits = std::array<float, 6>;
using Fit = void(const Hits*, const float*, float*, int);

double launch_fit(const Device& device, const Kernel<Fit>& kernel, Buffer<Hits>& hits, Buffer<float>& momenta) {
  const int tracks = static_cast<int>(hits.size());
  Event start = device.event();
  Event stop = device.event();
  start.record({});
  kernel.launch(cover(tracks), {}, hits.data(), momenta.data(), momenta.data() + tracks, tracks);
  stop.record({});
  stop.synchronize();
  return stop.milliseconds_since(start);
}

void time_fit(const fs::path& eigen) {
  if (!fs::exists(eigen / "Eigen/Core")) throw UnavailableError("Eigen is not in " + eigen.string());
  const Device device = Device::gpu();
  const TemporaryDirectory copy;
  fs::copy("tools/examples/track_fit", copy.path(), fs::copy_options::recursive);
  const CompileOptions options{.cache = {.directory = copy.path() / "cache"}};
  const auto settings_with = [&](const std::string& bounds) {
    const fs::path file = copy.path() / (bounds + ".json");
    fs::copy(copy.path() / "fit.json", file);
    edit(
        file, R"("name": "fit",)",
        fmt::format(
            R"("name": "fit", "bounds": "{}", "include_dirs": ["include"], "system_include_dirs": [{}], "options": {{"cuda": ["-DLAYERS=6"]}},)",
            bounds, string_literal(fs::absolute(eigen).string())));
    return Settings(Program::from_file(file), device.target());
  };
  std::array settings{settings_with("early"), settings_with("late")};

  constexpr std::size_t tracks = 1U << 22U;
  Buffer<Hits> hits(device, std::vector<Hits>(tracks, {0, 1, 2, 3, 5, 8}));
  Buffer<float> momenta(device, std::vector<float>(2 * tracks, 1));
  for (const int threads : {128, 512}) {
    std::vector<double> compiling;
    std::vector<std::function<double()>> sides;
    for (Settings& each : settings) {
      each.set("fit_tracks.threads", threads);
      std::optional<Image> image;
      compiling.push_back(benchmarks::seconds([&] { image = compile(each, options); }));
      sides.emplace_back([&, kernel = device.load(*image).kernel<Fit>("fit_tracks")] {
        return launch_fit(device, kernel, hits, momenta);
      });
    }
    const std::vector<double> ms = benchmarks::in_turn(rounds, sides);
    report(fmt::format("the fit, {}", threads), ms[0], ms[1]);
    if (threads == 512)
      fmt::print("  its bound changed: early {:.2f} s, late {:.2f} s, ratio {:.1f} (aim: at least 5)\n", compiling[0],
                 compiling[1], compiling[0] / compiling[1]);
  }
}

} // namespace

int main(int argc, char** argv) {
  const int of_tracker = benchmarks::run("late bounds on the tracker", time_tracker);
  return std::max(of_tracker, benchmarks::run("late bounds on the fit",
                                              [&] { time_fit(argc > 1 ? argv[1] : "/usr/include/eigen3"); }));
}
