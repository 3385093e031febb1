#include "rtc/backend/driver.hpp"
#include "rtc/cuda/compiler/report.hpp"

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

std::optional<DeviceInfo> gpu_for(const Target& target) {
  try {
    const std::vector<DeviceInfo> all = devices();
    const auto found = std::ranges::find(all, target.architecture(), &DeviceInfo::target);
    return found == all.end() ? std::nullopt : std::optional(*found);
  } catch (const UnavailableError&) {
    return std::nullopt;
  }
}

} // namespace

std::string driver_for(const Target& target) { return gpu_for(target).value_or(DeviceInfo()).driver; }

Output assemble_with_driver(const Job& job) {
  const std::string ptx = bounded_ptx(job);
  const std::optional<DeviceInfo> gpu = gpu_for(Target(job.target));
  if (!gpu) {
    Output output = assembled(job, ptx, ptx, "");
    output.notices.push_back("neither a compiler nor a GPU here can assemble for " + job.target +
                             ", so the late bounds stay in PTX, whose registers are unknown until a driver loads it");
    return output;
  }

  const std::shared_ptr<Driver> driver = open_device(gpu->index);
  std::string log;
  std::string cubin = driver->assemble(ptx, log);
  Output output = assembled(job, ptx, std::move(cubin), log);
  if (!output.ok) return output;
  // The driver reports nothing of a compile that it finds in its own cache.
  const std::unique_ptr<LoadedBinary> binary = driver->load(output);
  for (OutputKernel& kernel : output.kernels) {
    const Resources real = binary->function(kernel)->resources();
    kernel.resources.registers = real.registers;
    kernel.resources.stack_bytes = real.stack_bytes;
    kernel.resources.shared_bytes = real.shared_bytes;
  }
  return output;
}

} // namespace kiln::rtc::cuda
