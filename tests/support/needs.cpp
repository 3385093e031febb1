#include "tests/support/support.hpp"

#include "rtc/worker/compilers.hpp"

namespace kiln::testing {
namespace {

std::string why_no(Backend backend, params::CompilerKind kind) {
  try {
    (void)rtc::find_toolchain(backend, kind);
    return "";
  } catch (const UnavailableError& error) {
    if (environment("CI")) ADD_FAILURE() << "CI must have every compiler: " << error.what();
    return error.diagnostic().message;
  }
}

} // namespace

std::string why_no_compiler(Backend backend) { return why_no(backend, params::CompilerKind::rtc); }

std::string why_no_full_compiler(Backend backend) { return why_no(backend, params::CompilerKind::full); }

std::string why_no_device(Backend backend) {
  const DeviceList list = find_devices(backend);
  if (list.devices.empty()) return "needs a " + std::string(name_of(backend)) + " device: " + list.reason;
  return why_no_compiler(backend);
}

} // namespace kiln::testing
