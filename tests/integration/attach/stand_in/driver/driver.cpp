// NVIDIA's driver, as far as listing GPUs: those of STAND_IN_GPUS, as in "90:H100,80:A100". It adds the name of each
// process that starts it to the file STAND_IN_LOG.
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <cuda.h>

#include <cstring>
#include <fstream>

namespace {

std::vector<std::string> gpus() {
  const std::string all = kiln::environment("STAND_IN_GPUS").value_or("");
  const std::vector<std::string_view> each = kiln::split(all, ',');
  return all.empty() ? std::vector<std::string>() : std::vector<std::string>(each.begin(), each.end());
}

} // namespace

CUresult cuInit(unsigned /*Flags*/) {
  if (const auto log = kiln::environment("STAND_IN_LOG"))
    std::ofstream(*log, std::ios::app) << program_invocation_short_name << '\n';
  return gpus().empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(gpus().size());
  return CUDA_SUCCESS;
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  std::strncpy(name, std::string(kiln::split(gpus().at(dev), ':').back()).c_str(), len);
  return CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*dev*/) {
  *bytes = 1U << 30U;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  const int number = kiln::leading_number(gpus().at(dev));
  *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? number / 10
        : attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? number % 10
                                                                 : 32;
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* driverVersion) {
  *driverVersion = kiln::leading_number(kiln::environment("STAND_IN_DRIVER").value_or("13000"));
  return CUDA_SUCCESS;
}
