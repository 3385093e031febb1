// Many steps in one cooperative launch, against a launch for each: cooperative [TARGET]

#include "../timing.hpp"

#include <relax/program.hpp>

#include <cstdio>

namespace {

void compare(const kiln::Device& device, const kiln::Module& module, int side, int steps) {
  const auto one_step = module.kernel<void(const float*, float*, int)>("one_step");
  const auto all_steps = module.kernel<void(float*, float*, int, int)>("all_steps");
  std::vector<float> plate(static_cast<std::size_t>(side) * side);
  std::fill_n(plate.begin(), side, 100.0F);
  const kiln::Buffer plain(device, plate);
  const kiln::Buffer together(device, plate);
  const kiln::Buffer spare(device, plate);

  const double apart_time = milliseconds_of(device, [&] {
    for (int done = 0; done < steps; done += 2) {
      one_step.launch(kiln::cover(plate.size()), {}, plain, spare, side);
      one_step.launch(kiln::cover(plate.size()), {}, spare, plain, side);
    }
  });
  // Each block has a part in every barrier, so a small plate gets no more than it needs.
  const auto blocks = std::min(all_steps.blocks(kiln::automatic())[0], one_step.blocks(kiln::cover(plate.size()))[0]);
  const double together_time =
      milliseconds_of(device, [&] { all_steps.launch(kiln::blocks(blocks), {}, together, spare, side, steps); });
  if (plain.download() != together.download()) throw kiln::Error("the two plates differ");
  std::printf("side %4d, %d steps: a launch each %8.3f ms, cooperative %8.3f ms, %.2f times as fast\n", side, steps,
              apart_time, together_time, apart_time / together_time);
}

} // namespace

int main(int argc, char** argv) {
  try {
    const kiln::Device device = kiln::Device::for_target(argc > 1 ? argv[1] : "native");
    const kiln::Module module = device.compile_and_load(kiln::Settings(relax::program(), device.target()));
    if (device.target().backend() == kiln::Backend::cpu)
      compare(device, module, 40, 10);
    else
      for (const int side : {256, 1024, 4096}) compare(device, module, side, 200);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kiln::exit_code(error);
  }
}
