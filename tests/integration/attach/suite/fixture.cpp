#include "tests/integration/attach/suite/fixture.hpp"

#include "rtc/worker/compilers.hpp"
#include "src/support/text.hpp"

namespace kiln::testing {
namespace {

std::filesystem::path library_folder() { return bin_folder().parent_path() / "lib"; }

} // namespace

std::string path_of(const std::string& compiler) {
  if (compiler.ends_with("++") || compiler == "clang++-19") return compiler;
  if (compiler == "nvcc12") return environment("KILN_TEST_NVCC_12").value();
  return rtc::find_toolchain(compiler == "hipcc" ? Backend::hip : Backend::cuda, params::CompilerKind::full).path;
}

std::string why_no(const std::string& compiler) {
  if (compiler == "hipcc") return why_no_full_compiler(Backend::hip) + why_no_compiler(Backend::hip);
  if (compiler == "nvcc12" && !environment("KILN_TEST_NVCC_12")) return "needs an nvcc of CUDA 12 in KILN_TEST_NVCC_12";
  return why_no_full_compiler(Backend::cuda) + why_no_compiler(Backend::cuda);
}

std::string newest_nvcc() {
  const std::string library = rtc::find_toolchain(Backend::cuda, params::CompilerKind::rtc).path;
  return has(library, "libnvrtc.so.12") ? "nvcc12" : "nvcc13";
}

std::string compiled(const std::string& compiler, const std::string& output, const Words& arguments) {
  static const Scratch folder;
  static std::map<Words, std::string> known;
  const auto [made, is_new] = known.try_emplace(Words{compiler, output} + arguments);
  if (!is_new) return made->second;
  made->second = folder.write(std::to_string(known.size()) + "/" + output, "");
  Words command = Words{path_of(compiler)} + arguments + Words{"-o", made->second};
  if (compiler == "hipcc")
    command.insert(command.begin() + 1, "-B/usr/lib/llvm-19/bin"); // Debian's own lld is too old for -fgpu-rdc.
  const Ran ran = run(command, {}, source_path("tests/integration/attach/apps"));
  EXPECT_EQ(ran.code, 0) << join(command, " ") << '\n' << ran.out << ran.err;
  return made->second;
}

Words attach_flags() {
  const std::string folder = library_folder();
  Words flags{"-L" + folder, "-lkiln-hooks", "-lkiln-attach", "-Xlinker", "-rpath=" + folder};
  for (const std::string_view flag : split(KILN_ATTACH_FLAGS, ' '))
    flags.insert(flags.end(), {"-Xlinker", std::string(flag)});
  return flags;
}

Words stand_in_flags() {
  const std::string folder = library_folder() / "stand_in";
  return {"-L" + folder, "-lcudart", "-Wl,-rpath," + folder};
}

std::string recorded(const std::string& compiler, const std::string& output, const Words& arguments,
                     const Words& more) {
  const Words own = compiler == "hipcc"
                        ? Words{"--offload-arch=gfx90a", "-Xclang", "-fembed-bitcode=all", "-fPIC", "-w"}
                        : Words{"-Xcompiler=-fPIC", "-w"};
  const bool has_target = compiler == "hipcc" || has(join(arguments, " "), "arch=");
  const std::string object =
      compiled(compiler, "object.o",
               own + (has_target ? Words() : Words{"-arch=sm_90"}) + Words{"-DRECORDED", "-c"} + arguments);
  return compiled("g++", output, Words{object} + stand_in_flags() + more);
}

Variables node_with(const std::string& compiler, const std::string& gpus) {
  if (compiler == "hipcc")
    return {{"KILN_HIP_RUNTIME", library_folder() / "libhip_stand_in.so"},
            {"STAND_IN_TARGETS", "gfx90a:sramecc+:xnack-"}};
  Words targets;
  for (const std::string_view gpu : split(gpus, ','))
    if (!gpu.empty()) targets.push_back("sm_" + std::string(split(gpu, ':').front()));
  return {{"LD_LIBRARY_PATH",
           (library_folder() / "stand_in:").string() + environment("LD_LIBRARY_PATH").value_or("/nowhere")},
          {"STAND_IN_GPUS", gpus},
          {"STAND_IN_TARGETS", join(targets, ",")},
          {"STAND_IN_RUNTIME", compiler == "nvcc12" ? "12060" : "13000"}};
}

std::string cache_for(const std::string& gpus) { return gpus == "90:H100" ? "cache" : "cache " + gpus; }

std::size_t times_in(std::string_view text, std::string_view part) {
  std::size_t times = 0;
  for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++times;
  return times;
}

} // namespace kiln::testing
