#include "rtc/cuda/ir/rebuild.hpp"
#include "rtc/toolchain/driver.hpp"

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

Binary assemble_with_driver(const AssembleRequest& request) {
  const std::optional<DeviceInfo> gpu = gpu_for(Target(request.codegen.target));
  const std::shared_ptr<Driver> driver = gpu ? open_device(gpu->index) : nullptr;
  Binary binary = assemble(request, [&](const std::string& ptx, bool) {
    MachineCode made;
    if (driver) made.cubin = driver->assemble({ptx}, made.log);
    if (driver && made.cubin.empty()) throw Failure(without_statistics(made.log));
    return made;
  });
  if (!driver) {
    binary.provenance.notices.push_back(
        "neither a compiler nor a GPU here can assemble for " + request.codegen.target +
        ", so the late bounds stay in PTX, whose registers are unknown until a driver loads it");
    return binary;
  }
  // The driver reports nothing of a compile that it finds in its own cache.
  const std::unique_ptr<LoadedBinary> loaded = driver->load(binary);
  for (KernelSymbol& kernel : binary.symbols.kernels) {
    const Resources real = loaded->function(kernel)->resources();
    kernel.resources.registers = real.registers;
    kernel.resources.stack_bytes = real.stack_bytes;
    kernel.resources.shared_bytes = real.shared_bytes;
  }
  return binary;
}

Binary rebuild_with_driver(const RebuildRequest& request, int index) {
  const std::shared_ptr<Driver> driver = open_device(index);
  Binary binary = rebuild(request, [&](const std::vector<ModuleUnit>& units) {
    MachineCode made;
    made.cubin = driver->assemble(as_fatbins(units), made.log);
    if (made.cubin.empty()) throw Failure(without_statistics(made.log));
    return made;
  });
  binary.provenance.compiler = "the driver of " + driver->info().driver;
  return binary;
}

} // namespace kiln::rtc::cuda
