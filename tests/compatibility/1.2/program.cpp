// Uses every name that 1.2 added for handles: `compatibility_1_2 app/app.json`.
#include <kiln/kiln.hpp>

#include <iostream>

struct Dim3 {
  unsigned x = 1, y = 1, z = 1;
};

void work(int* out, float gain); // As a kernel's own header would declare it.

int main(int /*argc*/, char** argv) try {
  const kiln::Device device = kiln::Device::cpu();
  kiln::Settings settings(kiln::Program::from_file(argv[1]), device.target());
  settings.apply_assignment("steps=[5, 6]");
  const kiln::Module kernels = device.compile_and_load(settings, {.on_notice = kiln::print_to_standard_error});
  const int forty = 40;
  int back = 0;
  kernels.write_bytes("table", &forty, sizeof forty, 4);
  kernels.queue_write_bytes("table", &forty, sizeof forty, 8);
  kernels.read_bytes("table", &back, sizeof back, 8);
  const kiln::Buffer out(device, std::vector<int>(1));
  kernels.kernel<decltype(work)>("work").launch(kiln::blocks(Dim3{}).with_threads(Dim3{}), {}, out, 2);
  std::cout << back << ' ' << out.download().front() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
