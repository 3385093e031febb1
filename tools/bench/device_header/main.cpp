// <kiln/device.hpp> against the raw intrinsics, on an NVIDIA GPU.

#include "tools/bench/harness/compare.hpp"

#include <kiln/kiln.hpp>
#include <pairs/program.hpp>

namespace kiln::benchmarks {
namespace {

constexpr int steps = 2000;
constexpr int rounds = 9;

void compare(const Device& device, const Module& module, const std::string& operation) {
  std::vector<float> start(static_cast<std::size_t>(device.info().multiprocessors) * 2048);
  for (std::size_t i = 0; i < start.size(); ++i) start[i] = static_cast<float>(i * 7 % 16);
  Buffer<float> raw(device, start);
  Buffer<float> header(device, start);
  const auto milliseconds = [&](const std::string& side, Buffer<float>& values) {
    const auto kernel = module.kernel<void(float*, int)>(side + "_" + operation);
    const Event before = device.event();
    const Event after = device.event();
    values.upload(start);
    before.record();
    kernel.launch(cover(values.size()), {}, values.data(), steps);
    after.record();
    return after.milliseconds_since(before);
  };
  const auto times =
      in_turn(rounds, {[&] { return milliseconds("raw", raw); }, [&] { return milliseconds("header", header); }});
  if (raw.download() != header.download()) throw Error(operation + ": the header and the intrinsics disagree");
  fmt::print("{:<16}{:>12.3f}{:>12.3f}{:>8.3f}\n", operation, times[0], times[1], times[1] / times[0]);
}

void measure() {
  const Device device = Device::gpu();
  if (device.target().backend() != Backend::cuda) throw UnavailableError("it needs an NVIDIA GPU");
  const Module module = device.load(compile(Settings(pairs::program(), device.target())));
  fmt::print("{}, {}\n{:<16}{:>12}{:>12}{:>8}\n", device.info().name, module.image().compiler(), "", "raw, ms",
             "header, ms", "ratio");
  constexpr std::string_view prefix = "raw_";
  for (const std::string& kernel : pairs::program().kernels())
    if (kernel.starts_with(prefix)) compare(device, module, kernel.substr(prefix.size()));
}

} // namespace
} // namespace kiln::benchmarks

int main() { return kiln::benchmarks::run("device_header", kiln::benchmarks::measure); }
