#include "rtc/hip/compiler/flags.hpp"

#include "rtc/hip/compiler/ir.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::rtc::hip {
namespace {

std::vector<std::string> math_flags(params::Math math) {
  switch (math) {
  case params::Math::strict:
    return {"-ffp-contract=off", "-fno-gpu-flush-denormals-to-zero", "-fhip-fp32-correctly-rounded-divide-sqrt"};
  case params::Math::fast:
    // Not -ffast-math: as with NVRTC's fast math, infinities, NaNs and doubles keep their meaning.
    return {"-fgpu-flush-denormals-to-zero", "-fno-hip-fp32-correctly-rounded-divide-sqrt"};
  case params::Math::standard: break;
  }
  return {};
}

} // namespace

std::string target_id(std::string_view target) {
  return replace_all(replace_all(std::string(target), ":warp64", ""), ":warp32", "");
}

std::vector<std::string> code_flags(std::string_view target) {
  std::vector<std::string> flags;
  if (has(target, ":warp64")) flags.emplace_back("-mwavefrontsize64");
  // Waves per SIMD assume work-group processors, which GPU_ENABLE_WGP_MODE could otherwise turn off.
  if (target.starts_with("gfx10") || target.starts_with("gfx11") || target.starts_with("gfx120"))
    flags.emplace_back("-mno-cumode");
  return flags;
}

std::vector<std::string> target_flags(std::string_view target, params::Math math) {
  std::vector<std::string> flags{"--offload-arch=" + target_id(target), "-std=c++20"};
  for (std::string& flag : code_flags(target)) flags.push_back(std::move(flag));
  for (std::string& flag : math_flags(math)) flags.push_back(std::move(flag));
  return flags;
}

std::vector<std::string> language_flags(const SourceSet& source) {
  std::vector<std::string> flags = target_flags(source.codegen.target, source.codegen.math);
  // With an id of its own choosing, each compile gives other bytes.
  flags.push_back(source.relocatable ? "-cuid=" + source.name : "-fuse-cuid=none");
  for (const std::string& folder : source.system_dirs) flags.push_back("-isystem" + folder);
  for (const std::string& option : source.codegen.options)
    flags.push_back(option == "-w" ? "-Wno-everything" : option); // Nothing turns a warning back on after -w.
  flags.emplace_back("-Wpass-failed");                            // The only sign of a dropped bound.
  if (source.relocatable) flags.emplace_back("-fgpu-rdc");
  if (source.codegen.assembly) flags.emplace_back("-gline-tables-only");
  // A remark that nothing gives keeps the source's lines in the IR, for the back end's warnings, and out of the binary.
  flags.insert(flags.end(), {marking_flag, "-Rpass=kiln-none", "-fdebug-compilation-dir=."});
  return flags;
}

std::vector<std::string> hiprtc_flags(const SourceSet& source) {
  std::vector<std::string> flags{version_flag, "-nostdinc",
                                 "-DHIP_DISABLE_WARP_SYNC_BUILTINS"}; // The prelude has its own.
  // hiprtc 6 declares part of the standard library, with other 64-bit types than the host's, and hiprtc 7 has
  // a warpSize that is no constant. These macros move that out of the way, and the prelude takes them back.
  for (const char* name : {"std", "warpSize", "int32_t", "uint32_t", "int64_t", "uint64_t"})
    flags.push_back(fmt::format("-D{0}=__hiprtc_{0}", name));
  for (std::string& flag : language_flags(source)) flags.push_back(std::move(flag));
  return flags;
}

} // namespace kiln::rtc::hip
