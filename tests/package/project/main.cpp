#include <app/program.hpp>
#include <kiln/kiln.hpp>

#include <cstdio>

int main(int argc, char** argv) try {
  const kiln::Device device = kiln::Device::for_target(argc > 1 ? argv[1] : "native");
  const kiln::Module module = device.load(kiln::compile(kiln::Settings(app::program(), device.target())));
  const kiln::Buffer<int> out(device, 1);
  module.kernel<void(int*)>("answer").launch(kiln::blocks(1), {}, out);
  std::printf("%d\n", out.download()[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return kiln::exit_code(error);
}
