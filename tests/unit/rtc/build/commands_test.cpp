#include "src/support/text.hpp"
#include "tests/unit/rtc/project.hpp"

#include <kiln/bundle.hpp>

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

using nlohmann::json;

const std::string scaling = R"("math": "strict", "include_dirs": ["lib"],
  "constants": {"gain": 1.1, "rows": {"type": "float[]", "default": [0.1, 0.2, 0.3]}},
  "kernels": {"k": {"source": "k.cu", "threads": 64, "constants": {"w": {"type": "int[]", "default": [3, 5]}}}},
  "asserts": [{"that": "max(k.threads, 1) % warp_size == 0", "message": "whole warps only"}])";

const std::map<std::string, std::string> scaling_files{
    {"lib/mix.h", "__device__ inline float mix(float a, float b) { return a * b + a / b; }"},
    {"k.cu", R"(#include <t/params.hpp>
  #include <kiln/device.hpp>
  #include <mix.h>
  using P = t::params::k;
  __global__ void KILN_BOUNDS(P) k(float* out) {
    const int i = threadIdx.x;
    out[i] = kiln::warp_inclusive_scan(mix(t::params::rows[i % 3] + i, t::params::gain) * P::w[i % 2]);
  })"}};

Ran kiln_on(const Project& project, const std::string& command, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"kiln", command, project.defaults()});
  return run(flags);
}

/// nvcc, with the flags that `kiln generate` gives for kernel k.
std::vector<std::string> nvcc_for(const Project& project, const std::string& target) {
  const Ran ran = kiln_on(project, "generate", {"--target", target, "--out", project / "gen", "--json"});
  std::vector<std::string> command = json::parse(ran.out)["flags"]["k"];
  command.insert(command.begin(), {"nvcc", "-Werror", "all-warnings"});
  return command;
}

Ran run_with(std::vector<std::string> command, const std::vector<std::string>& more) {
  command.insert(command.end(), more.begin(), more.end());
  return run(command);
}

std::string why_no_nvcc() { return find_program("nvcc").empty() ? "needs nvcc on the PATH" : ""; }

TEST_P(EveryCompiler, BuildRefusesABoundThatContradictsThreadsAndWritesNoBundle) {
  const Project project(one_kernel, {{"k.cu", "__global__ void __launch_bounds__(32) k() {}"}});
  const Ran ran = kiln_on(project, "build", {"--target", GetParam(), "--bundle", project / "t.bundle"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, HasSubstr("k.threads = 64, but its launch bound in the source is 32"));
  EXPECT_FALSE(std::filesystem::exists(project / "t.bundle"));
}

TEST_F(Nvrtc, BuildReportsEachKernelKeepsItsBinaryAndThenCompilesNothing) {
  const Project project(scaling, scaling_files);
  for (const bool cached : {false, true}) {
    const Ran ran = kiln_on(
        project, "build",
        {"--target", "sm_80", "--target", "sm_90", "--set", "k.threads=128", "--out", project / "out", "--json"});
    ASSERT_EQ(ran.code, 0) << ran.err;
    const json target = json::parse(ran.out)["targets"][1];
    EXPECT_EQ(target["target"], "sm_90");
    EXPECT_EQ(target["warp_size"], 32);
    const json& kernel = target["kernels"][0];
    EXPECT_EQ(kernel["name"], "k");
    EXPECT_EQ(kernel["cached"], cached);
    EXPECT_EQ(kernel["max_threads"], 128);
    EXPECT_GT(kernel["registers"], 0);
    EXPECT_EQ(kernel["spill_bytes"], 0);
    EXPECT_EQ(kernel["shared_bytes"], 0);
  }
  EXPECT_THAT(project.read("out/sm_80/k.cubin"), StartsWith("\177ELF"));
}

TEST_F(Nvrtc, ABundleSaysWhenItLeavesOutDeviceSections) {
  const Project project(one_kernel + R"(, "targets": {"device:NVIDIA H100*": {"k.threads": 128}})",
                        {{"k.cu", "__global__ void k() {}"}});
  std::vector<std::string> flags{"--target", "sm_90", "--bundle", project / "b"};
  EXPECT_THAT(kiln_on(project, "build", flags).err, HasSubstr("does not cover the `device:` sections"));
  flags.insert(flags.end(), {"--device-name", "NVIDIA H100 PCIe"});
  EXPECT_THAT(kiln_on(project, "build", flags).err, IsEmpty());
}

TEST_F(Nvrtc, BuildExitsWithTheDocumentedCodes) {
  const Project project(scaling, scaling_files);
  const auto code = [&](const std::vector<std::string>& flags) {
    const Ran ran = kiln_on(project, "build", flags);
    EXPECT_THAT(ran.out, IsEmpty());
    EXPECT_THAT(ran.err, HasSubstr("error: "));
    return ran.code;
  };
  EXPECT_EQ(code({"--target", "sm_90", "--set", "k.threads=48"}), 2);
  EXPECT_EQ(code({"--target", "sm_90", "--set", "k.threads=2048"}), 2);
  EXPECT_EQ(code({"--target", "sm_90", "--jobs", "-1"}), 2);
  EXPECT_EQ(code({"--target", "sm90x"}), 2);
  EXPECT_EQ(code({"--frobnicate"}), 2);
  project.write("lib/mix.h", "#error broken");
  EXPECT_EQ(code({"--target", "sm_90", "--json"}), 1);
  const ScopedVariable no_compiler("KILN_NVRTC", "/no/libnvrtc.so");
  EXPECT_EQ(code({"--target", "sm_90"}), 3);
  EXPECT_THAT(run({"kiln", "biuld"}).err, HasSubstr("did you mean 'build'?"));
}

TEST(Commands, EmitShowsTheWrapperAndTheSourceWithNoCompiler) {
  const Project project(scaling, scaling_files);
  const ScopedVariable no_compiler("KILN_NVRTC", "/no/libnvrtc.so");
  const Ran ran = kiln_on(project, "emit", {"--target", "sm_90", "--kernel", "k", "--set", "gain=2"});
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, AllOf(HasSubstr("constexpr float gain = 0x1p+1f"), HasSubstr("\"whole warps only\");"),
                             HasSubstr("#line 1 \"lib/mix.h\""), HasSubstr("KILN_BOUNDS(P) k(float* out)")));
  EXPECT_EQ(kiln_on(project, "emit", {"--target", "sm_90", "--target", "sm_80", "--kernel", "k"}).code, 2);
}

TEST(Commands, DevicesSaysWhatIsMissingWithNeitherVendorsLibraries) {
  const Ran ran = run({"kiln", "devices", "--json"}, {{"KILN_NVRTC", "/no/a.so"}, {"KILN_HIPRTC", "/no/b.so"}});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const json backends = json::parse(ran.out)["backends"];
  for (const json& backend : {backends[0], backends[1]}) {
    EXPECT_EQ(backend["compiler"]["available"], false);
    EXPECT_NE(backend["compiler"]["reason"], "");
    EXPECT_NE(backend["devices"].empty(), backend["reason"].get<std::string>().empty());
  }
  EXPECT_EQ(backends[2]["devices"][0]["target"], "cpu");
  EXPECT_THAT(run({"ldd", bin_folder() / "kiln"}).out,
              AllOf(HasSubstr("libc.so"), Not(HasSubstr("libcuda")), Not(HasSubstr("nvrtc")), Not(HasSubstr("hip"))));
}

TEST(Generate, GivesAHeaderThatNvccTakesForItsTargetAlone) {
  KILN_SKIP_IF(why_no_nvcc());
  const Project project(scaling, scaling_files);
  std::vector<std::string> nvcc = nvcc_for(project, "sm_90");
  const Ran ran = run_with(nvcc, {"-ptx", project / "k.cu", "-o", project / "k.ptx"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(project.read("k.ptx"), AllOf(HasSubstr(".maxntid 64"), Not(HasSubstr("fma"))));
  std::ranges::replace(nvcc, std::string("-arch=sm_90"), std::string("-arch=sm_80"));
  EXPECT_THAT(run_with(nvcc, {"-ptx", project / "k.cu", "-o", project / "k.ptx"}).err,
              HasSubstr("generated for sm_90 alone"));
}

TEST(Generate, GivesNvccTheMacrosAndBoundsOfAnUneditedSource) {
  KILN_SKIP_IF(why_no_nvcc());
  const Project project(R"("defines": true, "constants": {"STEPS": 2},)" + one_kernel,
                        {{"k.cu", "__global__ void k(float* p, int n) {\n#pragma unroll STEPS\n"
                                  "for (int i = 0; i < n; ++i) p[i] *= STEPS + 1; }"}});
  const Ran ran = run_with(nvcc_for(project, "sm_90"), {"-ptx", project / "k.cu", "-o", project / "k.ptx"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(project.read("k.ptx"), AllOf(HasSubstr(".maxntid 64"), HasSubstr("0f40400000")));
}

TEST(Generate, KeepsFastMathFromHipccUnderStrict) {
  const Project project(R"("options": {"hip": ["-ffast-math", "-DKEPT"]},)" + one_kernel,
                        {{"k.cu", "__global__ void k() {}"}});
  const auto flags = [&](const std::string& math) {
    return kiln_on(project, "generate", {"--target", "gfx90a", "--set", "math=" + math, "--out", project / "gen"}).out;
  };
  EXPECT_THAT(flags("default"), HasSubstr("-ffast-math -DKEPT"));
  EXPECT_THAT(flags("strict"), AllOf(HasSubstr("-DKEPT"), Not(HasSubstr("-ffast-math"))));
}

TEST(Generate, GivesHipccTheFlagsOfACompileAtRunTime) {
  KILN_NEEDS_FULL_COMPILER(Backend::hip);
  const Project project(R"("math": "fast",)" + one_kernel, {{"k.cu", R"(#include <hip/hip_runtime.h>
    #include <kiln/device.hpp>
    #include <t/params.hpp>
    static_assert(kiln::warp_size == 64 && !__FINITE_MATH_ONLY__);
    __global__ void KILN_BOUNDS(t::params::k) k(float* p) { *p = kiln::warp_reduce(*p); })"}});
  const Ran ran = run({"sh", "-c", R"("$1" $("$2" generate p.json --target gfx90a --out gen) -x hip -c k.cu)", "sh",
                       find_full_compiler(Backend::hip).path, bin_folder() / "kiln"},
                      {}, project.path());
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(kiln_on(project, "generate", {"--target", "gfx1100:warp64", "--out", project / "gen"}).out,
              AllOf(HasSubstr("-mwavefrontsize64"), HasSubstr("-DKILN_WARP_SIZE=64")));
  EXPECT_THAT(kiln_on(project, "generate", {"--target", "cpu", "--out", project / "gen"}).out,
              Not(HasSubstr("-ffast-math")));
}

TEST(Generate, ItsLineAndTheSelftestWorkInAnyFolder) {
  KILN_SKIP_IF(why_no_nvcc());
  const Scratch scratch;
  const std::string folder = "my \xc3\xa9t\xc3\xa9@2/";
  scratch.write(folder + "p.json",
                R"({"name": "t", "include_dirs": "\u00e9@", "kernels": {"k": {"source": "a\"b.cu"}}})");
  scratch.write(folder + "\xc3\xa9@/h.h", "#include <t/params.hpp>");
  for (const char* name : {"a\"b.cu", "k.cu"})
    scratch.write(folder + name, "#include <h.h>\n__global__ void k(double* p) { *p *= *p; }");
  const Ran ran = run(
      {"sh", "-c",
       R"("$1" $("$2" generate p.json --target sm_90 --out gen) -ptx k.cu && eval "'$1' $("$2" generate p.json --target sm_90 --out 'g 2') -ptx k.cu" && "$2" selftest p.json --target sm_90 --target gfx90a --target cpu)",
       "sh", find_full_compiler(Backend::cuda).path, bin_folder() / "kiln"},
      {}, scratch / folder);
  EXPECT_THAT(ran.code, ::testing::AnyOf(0, 3)) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("a\"b.cu:2: warning"));
}

TEST_F(Nvrtc, WarnsOfASourceThatReadsTheClock) {
  const Project project(one_kernel, {{"k.cu", "// __DATE__\n__global__ void k(char* p) { *p = __TIME__[7]; }"}});
  const std::string said = kiln_on(project, "build", {"--target", "sm_90"}).err;
  EXPECT_THAT(said, AllOf(HasSubstr("k.cu:2"), HasSubstr("warning: __TIME__ makes"), Not(HasSubstr("__DATE__"))));
}

TEST(GenerateOnCuda, NvccAndNvrtcGiveTheSameBits) {
  KILN_SKIP_IF(why_no_nvcc());
  KILN_NEEDS_DEVICE(Backend::cuda);
  const Project project(scaling, scaling_files);
  project.write("main.cu", R"(#include "k.cu"
    #include <cstdio>
    int main() {
      float host[P::threads], *out;
      cudaMalloc(&out, sizeof host);
      k<<<1, P::threads>>>(out);
      if (cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
      std::fwrite(host, sizeof host, 1, stdout);
    })");
  const Device device = Device::gpu();
  const Ran built = run_with(nvcc_for(project, device.target().name()), {project / "main.cu", "-o", project / "app"});
  ASSERT_EQ(built.code, 0) << built.err;

  const Buffer<float> out(device, 64);
  device.load(project.build(device.target().name())).kernel<void(float*)>("k").launch(blocks(1), {}, out);
  const std::vector<float> values = out.download();
  EXPECT_GT(values[63], 1000);
  EXPECT_EQ(run({project / "app"}).out, std::string(reinterpret_cast<const char*>(values.data()), 64 * sizeof(float)));
}

} // namespace
} // namespace kiln::testing
