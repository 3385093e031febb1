#include "rtc/hip/compiler/host_library.hpp"
#include "rtc/hip/prefixes.hpp"
#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/programs.hpp"
#include "src/support/library.hpp"

namespace kiln::rtc::hip {
namespace {

namespace fs = std::filesystem;

/// A library that `user` loads: ROCm's own libraries look beside themselves first.
fs::path companion_of(const fs::path& user, const std::vector<std::string>& names) {
  if (auto found = library_in({user.parent_path(), user.parent_path() / "llvm/lib"}, names)) return *found;
  try {
    return find_library({.what = "", .variable = "", .names = names, .prefixes = {}});
  } catch (const UnavailableError&) {
    throw UnavailableError(user.string() + " needs " + names.front() +
                           ", which is not beside it, in LD_LIBRARY_PATH or in the system's folders");
  }
}

/// hipcc's own, else hiprtc's: any that knows the target can disassemble for it.
fs::path comgr_for(const fs::path& hipcc) {
  const std::vector<std::string> names{"libamd_comgr.so.3", "libamd_comgr.so.2"};
  if (auto own = library_in({real_path(hipcc).parent_path().parent_path() / "lib"}, names)) return *own;
  try {
    return find_library({.what = "", .variable = "", .names = names, .prefixes = rocm_prefixes()});
  } catch (const UnavailableError&) {
    return {};
  }
}

} // namespace

Toolchain find_full_toolchain() {
  std::vector<std::string> options;
  const fs::path hipcc = find_program({.name = "hipcc",
                                       .variables = {"KILN_HIPCC", "HIPCXX"},
                                       .prefix_variables = {"ROCM_PATH", "HIP_PATH"},
                                       .prefixes = rocm_prefixes(),
                                       .what_to_install = "ROCm's hipcc or the package `hipcc` of Debian or Ubuntu"},
                                      &options);
  Toolchain toolchain{.backend = Backend::hip,
                      .kind = params::CompilerKind::full,
                      .path = hipcc,
                      .traits = real_path(hipcc), // A hit checks the headers of the toolkit that made it.
                      .environment = {"HIP_PLATFORM=amd"},
                      .companion = comgr_for(hipcc)};
  toolchain.options = std::move(options);
  add_program(hipcc, toolchain);
  add_variables({"ROCM_PATH", "HIP_PATH", "HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"}, toolchain);
  return toolchain;
}

Toolchain find_toolchain() {
  const fs::path hiprtc = find_library({.what = "hiprtc",
                                        .variable = "KILN_HIPRTC",
                                        .names = {"libhiprtc.so.7", "libhiprtc.so.6"},
                                        .prefixes = rocm_prefixes()});
  const fs::path comgr = companion_of(hiprtc, {"libamd_comgr.so.3", "libamd_comgr.so.2"});
  // `open_compiler` takes the second file for comgr.
  Toolchain toolchain{
      .backend = Backend::hip, .path = hiprtc, .files = {hiprtc, comgr}, .header_dirs = find_host_library()};
  if (auto builtins = library_in({hiprtc.parent_path()}, {"libhiprtc-builtins.so.7", "libhiprtc-builtins.so.6"}))
    toolchain.files.push_back(*builtins);
  for (const std::string& name : needed_libraries(comgr))
    if (name.starts_with("libLLVM") || name.starts_with("libclang") || name.starts_with("liblld"))
      toolchain.files.push_back(companion_of(comgr, {name}));
  return toolchain;
}

} // namespace kiln::rtc::hip
