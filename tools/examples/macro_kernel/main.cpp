// Tunes blur.cu, a kernel written against macros: macro_kernel [TARGET]

#include <box_blur/program.hpp>
#include <kiln/kiln.hpp>
#include <kiln/tune.hpp>

#include <iostream>

namespace {

using Blur = void(const float*, float*, int, int);

void tune_blur(const kiln::Device& device) {
  const int size = device.target().backend() == kiln::Backend::cpu ? 500 : 4000;
  std::vector<float> picture(static_cast<std::size_t>(size) * size);
  for (std::size_t i = 0; i < picture.size(); ++i) picture[i] = static_cast<float>(i * i % 251);
  const kiln::Buffer in(device, picture);
  kiln::Buffer<float> out(device, picture.size());

  std::optional<kiln::Kernel<Blur>> blur;
  std::vector<float> expected;
  const kiln::TuneStep step{
      .run = [&](const kiln::Module&) { blur->launch(kiln::cover(size, size), {}, in, out, size, size); },
      .reset =
          [&](const kiln::Module& module) {
            blur = module.kernel<Blur>("blur");
            out.fill_bytes(0);
          },
      .check =
          [&](const kiln::Module&) {
            if (expected.empty()) expected = out.download(); // The current values run first.
            return out.download() == expected;
          }};

  const kiln::TuneResult result =
      kiln::tune(device, kiln::Settings(box_blur::program(), device.target()), step,
                 {.evaluations = 50, .output = "blur.tuned.json", .on_progress = kiln::progress_printer(stderr)});
  std::cout << result.text() << '\n';
}

} // namespace

int main(int argc, char** argv) {
  try {
    tune_blur(kiln::Device::for_target(argc > 1 ? argv[1] : "native"));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return kiln::exit_code(error);
  }
}
