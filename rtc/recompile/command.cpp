#include "rtc/recompile/command.hpp"

#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/programs.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::rtc::recompile {

Toolchain Command::find_compiler() const {
  Toolchain toolchain{.kind = params::CompilerKind::full, .path = compiler};
  if (kind == Kind::host) {
    for (const std::filesystem::path& name : {std::filesystem::path(compiler).filename(), std::filesystem::path("c++")})
      if (!is_program(toolchain.path)) toolchain.path = in_path(name);
    if (toolchain.path.empty())
      throw UnavailableError(compiler + " is not here, nor any c++ in PATH, to check its host code");
  } else if (!is_program(compiler) || environment(kind == Kind::nvcc ? "KILN_NVCC" : "KILN_HIPCC")) {
    toolchain = kind == Kind::nvcc ? cuda::find_full_toolchain() : hip::find_full_toolchain();
  } else if (kind == Kind::hipcc) {
    toolchain.environment = {"HIP_PLATFORM=amd"};
    add_variables({"ROCM_PATH", "HIP_PATH", "HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"}, toolchain);
  }
  if (is_program(host_compiler) && host_compiler_in(toolchain.options).empty())
    append(toolchain.options, {"-ccbin", host_compiler});
  toolchain.files = {real_path(toolchain.path)};
  toolchain.traits = join(toolchain.options, " ");
  return toolchain;
}

Arguments Command::flags_for(const std::string& target) const {
  if (target.empty()) return {};
  if (kind == Kind::nvcc) return {fmt::format("-gencode=arch=compute_{0},code=compute_{0}", target.substr(3))};
  if (kind == Kind::hipcc) return {"--offload-arch=" + replace_all(target, ":warp64", "")};
  return {};
}

} // namespace kiln::rtc::recompile
