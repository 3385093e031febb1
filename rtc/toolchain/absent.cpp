#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/driver.hpp"

// What stands in the place of a back end that was switched off.
namespace kiln::rtc {

#if !KILN_HAS_CUDA
[[noreturn]] static void refuse_cuda() {
  throw UnavailableError(
      "this build of kiln has no CUDA back end: build it again with KILN_WITH_CUDA and the toolkit's headers");
}
Toolchain cuda::find_toolchain() { refuse_cuda(); }
Toolchain cuda::find_assembler(int, int) { refuse_cuda(); }
Binary cuda::rebuild_with_driver(const RebuildRequest&, int) { refuse_cuda(); }
std::unique_ptr<BackendCompiler> cuda::open_compiler(const Toolchain&) { refuse_cuda(); }
Toolchain cuda::find_full_toolchain() { refuse_cuda(); }
std::unique_ptr<BackendCompiler> cuda::open_full_compiler(const Toolchain&) { refuse_cuda(); }
std::vector<DeviceInfo> cuda::devices() { refuse_cuda(); }
std::shared_ptr<Driver> cuda::open_current() { refuse_cuda(); }
std::shared_ptr<Driver> cuda::open_device(int) { refuse_cuda(); }
std::string cuda::driver_for(const Target&) { refuse_cuda(); }
Binary cuda::assemble_with_driver(const AssembleRequest&) { refuse_cuda(); }
#endif

#if !KILN_HAS_HIP
[[noreturn]] static void refuse_hip() {
  throw UnavailableError("this build of kiln has no AMD back end: build it again with KILN_WITH_HIP");
}
Toolchain hip::find_toolchain() { refuse_hip(); }
std::unique_ptr<BackendCompiler> hip::open_compiler(const Toolchain&) { refuse_hip(); }
Toolchain hip::find_full_toolchain() { refuse_hip(); }
std::unique_ptr<BackendCompiler> hip::open_full_compiler(const Toolchain&) { refuse_hip(); }
std::vector<DeviceInfo> hip::devices() { refuse_hip(); }
std::shared_ptr<Driver> hip::open_current() { refuse_hip(); }
std::shared_ptr<Driver> hip::open_device(int) { refuse_hip(); }
#endif

#if !KILN_HAS_CPU
[[noreturn]] static void refuse_cpu() {
  throw UnavailableError("this build of kiln has no CPU back end: build it again with KILN_WITH_CPU");
}
Toolchain cpu::find_toolchain() { refuse_cpu(); }
std::unique_ptr<BackendCompiler> cpu::open_compiler(const Toolchain&) { refuse_cpu(); }
std::shared_ptr<Driver> cpu::open_device(int) { refuse_cpu(); }
#endif

} // namespace kiln::rtc
