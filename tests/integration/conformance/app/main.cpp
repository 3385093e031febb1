// Usage: conformance_app DEFAULTS TARGET [reset]
// Launches a kernel from objects that are destroyed after main, and after the driver's own exit handlers.
#include <kiln/kiln.hpp>

#ifdef WITH_CUDA_RUNTIME
#include <cuda_runtime_api.h>
#endif

#include <cstdio>

namespace {

struct Application {
  kiln::Device device;
  kiln::Module module;
  kiln::Stream stream = device.stream();
  kiln::Event event = device.event();
  kiln::Buffer<int> out{device, 1};
};

std::optional<Application> application;

void reset_device() {
#ifdef WITH_CUDA_RUNTIME
  if (cudaSetDevice(0) != cudaSuccess || cudaDeviceReset() != cudaSuccess) throw kiln::DeviceError("the reset failed");
  // A new context, which kiln's old handles must not reach.
  if (cudaSetDevice(0) != cudaSuccess) throw kiln::DeviceError("no context after the reset");
#endif
  try {
    application->device.synchronize();
  } catch (const kiln::DeviceError& error) {
    std::puts(error.what());
  }
  application.reset();
}

} // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw kiln::InputError("usage: conformance_app DEFAULTS TARGET [reset]");
  const kiln::Device device = kiln::Device::for_target(argv[2]);
  const kiln::Settings settings(kiln::Program::from_file(argv[1]), device.target());
  application = Application{device, device.load(kiln::compile(settings))};
  const auto lookup = application->module.kernel<void(int*, int)>("lookup");
  lookup.launch(kiln::blocks(1), application->stream, application->out, 1);
  std::printf("%d\n", application->out.download(application->stream).front());
  if (argc > 3) reset_device();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return kiln::exit_code(error);
}
