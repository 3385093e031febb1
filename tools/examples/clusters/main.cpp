// A histogram in a cluster's shared memory, against one in global memory: clusters [TARGET]

#include "../timing.hpp"

#include <histogram/program.hpp>

#include <cmath>
#include <cstdio>
#include <random>

namespace {

/// The values lie in a peak whose standard deviation is `width` bins.
void compare(const kiln::Device& device, const kiln::Module& module, double width) {
  constexpr int n = 1 << 25;
  const int bins = module.settings().value<int>("bins");
  std::mt19937 random(1);
  std::normal_distribution<double> peak(bins / 2.0, width);
  std::vector<unsigned> values(n);
  std::vector<unsigned> expected(bins);
  for (unsigned& value : values) ++expected[value = static_cast<unsigned>(std::fmod(std::abs(peak(random)), bins))];
  const kiln::Buffer on_device(device, values);
  kiln::Buffer<unsigned> counts(device, bins);

  const auto time = [&](const char* name) {
    const auto kernel = module.kernel<void(const unsigned*, int, unsigned*)>(name);
    const double milliseconds = milliseconds_of(device, [&] {
      counts.fill_bytes(0);
      kernel.launch(kiln::automatic(), {}, on_device, n, counts);
    });
    if (counts.download() != expected) throw kiln::Error(std::string(name) + " counted wrongly");
    return milliseconds;
  };
  const double plain = time("in_global");
  const double clustered = time("in_cluster");
  std::printf("peak of %6.0f bins: global memory %7.3f ms, cluster %7.3f ms, %.2f times as fast\n", width, plain,
              clustered, plain / clustered);
}

} // namespace

int main(int argc, char** argv) {
  try {
    const kiln::Device device = kiln::Device::for_target(argc > 1 ? argv[1] : "native");
    const kiln::Module module = device.compile_and_load(kiln::Settings(histogram::program(), device.target()));
    for (const double width : {100.0, 100000.0}) compare(device, module, width);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kiln::exit_code(error);
  }
}
