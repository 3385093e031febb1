// What `kiln init` makes of a source: its kernels, compiler and constants.

#include "tests/unit/tools/kiln/init_fixture.hpp"

namespace kiln::testing {
namespace {

TEST_F(Init, PlainKernelsKeepTheRunTimeCompilerAndEveryBackEnd) {
  folder.write("src/fit.cu", R"(#include "fit.h"
extern "C" __global__ void plain(int*) {}
namespace fit { __global__ void __launch_bounds__(BLOCK * 2) bounded(int*) {} }
__global__ void twice(float*) {}
__global__ void twice(double*) {}
#if 0
__global__ void dead() {}
#endif
)");
  folder.write(
      "inc/fit.h",
      "template <class T, int N> __global__ void step(T*) {}\ntemplate __global__ void step<float, 4>(float*);\n");
  const json defaults = init({"src/fit.cu", "--", "-Iinc", "-D", "BLOCK=64", "-O3", "-c", "-o", "fit.o", "-fodd"});
  EXPECT_EQ(without_block_keys(defaults),
            json::parse(R"json({"format": 1, "name": "fit_kernels", "defines": true, "include_dirs": ["inc"],
    "options": {"cuda": ["-DBLOCK=64"], "hip": ["-DBLOCK=64"], "cpu": ["-DBLOCK=64"]},
    "kernels": {"plain": {"source": "src/fit.cu", "threads": 1024},
                "bounded": {"source": "src/fit.cu", "entry": "fit::bounded", "threads": 128},
                "twice_float": {"source": "src/fit.cu", "entry": "twice(float*)", "threads": 1024},
                "twice_double": {"source": "src/fit.cu", "entry": "twice(double*)", "threads": 1024},
                "step_float_4": {"source": "src/fit.cu", "entry": "step<float, 4>", "threads": 1024}},
    "selftest": {"targets": ["sm_90", "gfx90a"]}})json"));
  EXPECT_THAT(said, AllOf(HasSubstr("-fodd"), HasSubstr("with_threads")));
}

TEST_F(Init, AnApplicationGetsNvccAndTheKernelsThatItsHostCodeLaunches) {
  folder.write("app.cu", R"(#include <cub/block/block_scan.cuh>
#include <cub/util_device.cuh>
#include <iostream>
#ifndef BLOCK
#define BLOCK 128
#endif
namespace { template <class T> __global__ void __launch_bounds__(BLOCK, 4) scale(T*) {} }
static __global__ void threads(int*) {}
void threads(int) {}
template <class F> __global__ void apply(F f) { f(); }
int main() {
  int concept = 0;
  cub::PtxVersion(concept);
  scale<<<1, BLOCK>>>(static_cast<unsigned*>(nullptr));
  threads<<<1, 1>>>(nullptr);
  apply<<<1, 1>>>([] __device__ {});
})");
  const json defaults = init({"app.cu", "--name", "app", "--target", "sm_80"});
  EXPECT_EQ(defaults.at("compiler"), "full");
  EXPECT_EQ(defaults.at("options").at("cuda"), json({"-std=c++17", "--extended-lambda"}));
  EXPECT_EQ(defaults.at("constants"), json::parse(R"({"BLOCK": {"default": 128, "fixed": true}})"));
  EXPECT_EQ(without_block_keys(defaults).at("kernels"), json::parse(R"json({
    "scale_unsigned_int": {"source": "app.cu", "entry": "scale<unsigned int>", "threads": 128, "min_blocks": 4, "backends": ["cuda"]},
    "threads_int": {"source": "app.cu", "entry": "threads(int*)", "threads": 1024, "backends": ["cuda"]}})json"));
  EXPECT_THAT(said, AllOf(HasSubstr("apply<"), HasSubstr("left out")));
}

TEST_F(Init, RunsNvccAsTheBuildDoesThenInCpp20AndOnTheDefaults) {
  const std::string script = write_script(folder, "nvcc",
                                          "echo \"$*\" >> " + (folder / "runs").string() + "\nexec " +
                                              find_full_compiler(Backend::cuda).path.string() + " \"$@\"");
  folder.write("k.cu", "__global__ void k(int* o) { *o = 1; }\n__global__ void k(float* o) { *o = 2; }\n"
                       "int main() { throw 1; }");
  let_files_settle();
  const Ran ran = kiln({"init", "k.cu", "--target", "sm_90", "--no-cache"}, {{"KILN_NVCC", script}});
  EXPECT_EQ(json::parse(ran.out).at("compiler"), "full");
  const std::string runs = folder.read("runs");
  EXPECT_THAT(split(runs, '\n'), Contains(HasSubstr(" -ptx ")).Times(3));
}

TEST_F(Init, AHipApplicationGetsHipcc) {
  folder.write("app.cpp", R"(#include <hip/hip_runtime.h>
#include <vector>
template <int N> __global__ void __launch_bounds__(N, 2) k(float*) {}
int main() { hipLaunchKernelGGL(k<192>, 1, 1, 0, nullptr, nullptr); return hipDeviceSynchronize(); })");
  const json defaults = init({"app.cpp", "--", "--offload-arch=gfx906"});
  EXPECT_EQ(defaults.at("compiler"), "full");
  EXPECT_EQ(defaults.at("selftest").at("targets"), json({"gfx906"}));
  EXPECT_EQ(
      without_block_keys(defaults).at("kernels"),
      json::parse(
          R"({"k_192": {"source": "app.cpp", "entry": "k<192>", "threads": 192, "waves_per_simd": 2, "backends": ["hip"]}})"));
}

TEST_F(Init, NamesWhatASymbolDoesNotSpellAndTellsAHostsLaunch) {
  folder.write("k.cu", R"(#include <sizes.h>
static_assert(A == 1 && B == 2);
namespace outer::inner { extern "C" __global__ void plain() {} }
__device__ int twice(int x) { return 2 * x; }
template <int (*F)(int)> __global__ void apply(int* o) { *o = F(*o); }
template __global__ void apply<twice>(int*);
void launch() { outer::inner::plain<<<1, 1>>>(); })");
  folder.write("inc/sizes.h", "");
  const json defaults = init({"k.cu", "--", "-arch=sm_90", "-DA=1,B=2", "-Xcompiler", "-Wall,-Iinc"});
  EXPECT_EQ(defaults.at("compiler"), "full");
  EXPECT_FALSE(defaults.contains("link"));
  EXPECT_EQ(defaults.at("kernels").at("plain").at("entry"), "outer::inner::plain");
  EXPECT_EQ(defaults.at("kernels").at("apply_twice").at("entry"), "apply<&twice>");
}

TEST_F(Init, WritesWhatTheBinaryTellsOfALaunch) {
  folder.write("k.cu", R"(#include <cooperative_groups.h>
__global__ void whole_grid() { cooperative_groups::this_grid().sync(); }
__global__ void __cluster_dims__(2, 2) clustered() {}
__global__ void staged(int* o) { extern __shared__ int s[]; *o = s[*o]; }
__global__ void hungry(volatile double* x) {
  double v[60];
  for (int i = 0; i < 60; ++i) v[i] = x[i];
  for (int i = 0; i < 60; ++i) x[i] = v[59 - i];
}
#if __CUDACC_VER_MAJOR__ >= 13
__global__ void __block_size__((16, 8, 1)) tiled() {}
#endif
)");
  const json kernels = init_quickly({"k.cu"}).at("kernels");
  EXPECT_EQ(kernels.at("whole_grid").at("cooperative"), true);
  EXPECT_FALSE(kernels.at("staged").contains("cooperative"));
  EXPECT_EQ(kernels.at("clustered").at("cluster"), json::parse(R"({"default": [2, 2, 1], "fixed": true})"));
  EXPECT_THAT(said, HasSubstr("dynamic shared memory is used by staged;"));
  EXPECT_LE(kernels.at("hungry").at("threads"), 512); // It holds 120 registers' worth.
  if (find_compiler(Backend::cuda).name.starts_with("NVRTC 12.")) return;
  EXPECT_EQ(kernels.at("tiled").at("threads"), json::parse(R"({"default": [16, 8, 1], "fixed": true})"));
  EXPECT_FALSE(kernels.at("tiled").contains("threads_at_launch"));
}

TEST_F(Init, TakesTheRunTimeCompilerOnlyWhereItBuildsTheSameCode) {
  folder.write("same.cu", "__global__ void same(float* o) { __shared__ float s[32]; s[threadIdx.x] = *o; *o = s[0]; }");
  folder.write("data.cu", R"(#ifdef __NVCC__
#define SECOND 2
#else
#define SECOND 3
#endif
__constant__ int table[] = {1, SECOND};
__global__ void data(int* o) { *o = table[*o]; })");
  const json kernels = init({"same.cu", "data.cu", "--target", "sm_90"}).at("kernels");
  EXPECT_FALSE(kernels.at("same").contains("compiler"));
  EXPECT_EQ(kernels.at("data").at("compiler"), "full");

  const Ran alone = kiln({"init", "data.cu", "--target", "sm_90"}, {{"KILN_NVCC", "/nonexistent"}});
  EXPECT_EQ(alone.code, 3);
  EXPECT_THAT(alone.err, HasSubstr("__NVCC__"));
}

TEST_F(Init, TakesHiprtcOnlyWhereItTakesTheBranchesOfHipcc) {
  folder.write("same.hip", "#ifndef N\n#define N 7\n#endif\n__global__ void same(float* o) { *o = sinf(*o) / N; }");
  folder.write("other.hip", "__global__ void other(int* o) {\n#ifdef __HIPCC_RTC__\n*o = 1;\n#endif\n}");
  const json defaults = json::parse(kiln({"init", "same.hip", "other.hip", "--target", "gfx90a"}).out);
  EXPECT_FALSE(defaults.contains("compiler") || defaults.at("kernels").at("same").contains("compiler"));
  EXPECT_EQ(defaults.at("kernels").at("other").at("compiler"), "full");
  EXPECT_EQ(defaults.at("constants"), json::parse(R"({"N": 7})"));
}

TEST_F(Init, KeepsAnOlderStandardOnlyWhereItMatters) {
  folder.write("plain.cu", "__global__ void plain(int* o) { *o = 1; }");
  folder.write("old.cu", "__global__ void old(long* o) { *o = __cplusplus; }");
  const json kernels = init_quickly({"plain.cu", "old.cu", "--", "-std=c++17"}).at("kernels");
  EXPECT_FALSE(kernels.at("plain").contains("options"));
  EXPECT_EQ(kernels.at("old").at("options").at("cuda"), json({"-std=c++17"}));
}

TEST_F(Init, ProposesTheDefaultsThatKeepTheCodeAsConstants) {
  const auto by_default = [](const std::string& name, const std::string& value) {
    return "#ifndef " + name + "\n#define " + name + " " + value + "\n#endif\n";
  };
  folder.write("a.cu", by_default("TILE", "(1 << 4)") + by_default("GAIN", "0.1") + by_default("CUT", "-2.5e-3f") +
                           by_default("MASK", "0xffffffff") + by_default("SUM", "1 + 2") + by_default("GIVEN", "1") +
                           by_default("TWICE", "(2 * TILE)") + by_default("M_PI", "3.0") + by_default("ROWS", "2") + R"(
__global__ void a(double* o, int n) { *o = *o * GAIN + CUT + (n & MASK) + SUM * n + TWICE + GIVEN + M_PI + ROWS; })");
  folder.write("b.cu", by_default("ROWS", "3") + "__global__ void b(int* o, int CUT) { *o = ROWS + CUT; }");
  const json defaults = init_quickly({"a.cu", "b.cu", "--", "-DGIVEN=5"});
  EXPECT_EQ(defaults.at("constants"), json::parse(R"({"TILE": 16, "GAIN": {"type": "double", "default": 0.1},
    "MASK": {"type": "uint", "default": 4294967295}})"));
  EXPECT_EQ(defaults.at("kernels").at("a").at("constants"),
            json::parse(R"({"ROWS": 2, "CUT": {"type": "float", "default": -0.0025}})"));
  EXPECT_EQ(defaults.at("kernels").at("b").at("constants"), json::parse(R"({"ROWS": 3})"));
  EXPECT_EQ(defaults.at("options").at("cuda"), json({"-DGIVEN=5"}));
}

TEST_F(Init, GivesEachBackEndItsFlagsForTheSameMath) {
  folder.write("k.cu", "__global__ void k(float* x) { *x = x[0] * x[1] + x[2]; }");
  const auto with = [&](const std::string& flag) { return json::parse(kiln({"init", "k.cu", "--", flag}).out); };
  EXPECT_EQ(with("-fmad=false").at("options"),
            json::parse(R"({"cuda": ["--fmad=false"], "hip": ["-ffp-contract=off"], "cpu": ["-ffp-contract=off"]})"));
  const json flushing = with("-fgpu-flush-denormals-to-zero");
  EXPECT_EQ(flushing.at("options").at("cuda"), json({"--ftz=true"}));
  EXPECT_EQ(flushing.at("kernels").at("k").at("backends"), json({"cuda", "hip"}));
}

TEST_F(Init, ListsEachKernelOnceWhateverItsLinesAreCalled) {
  folder.write("lib/each.h", "template <class T> __global__ void each(T*) {}");
  folder.write("größe/a.cu", R"(#include <each.h>
template __global__ void each<int>(int*);
__device__ int help();
#line 1 "/models/a.agent"
__global__ void a(int* o) { *o = help(); })");
  folder.write("größe/b.cu", R"(__device__ int help() { return 1; }
__global__ void b(int* o) { *o = 2; }
#line 1 "b.agent"
__global__ void c(int* o) { *o = 3; })");
  const json kernels = init_quickly({"größe/a.cu", "größe/b.cu", "--", "-isystem", "lib"}).at("kernels");
  EXPECT_EQ(kernels.size(), 4);
  EXPECT_EQ(kernels.at("each_int").at("source"), "größe/a.cu");
  EXPECT_EQ(kernels.at("a").at("source"), "größe/a.cu");
  EXPECT_EQ(kernels.at("c").at("source"), "größe/b.cu");
  EXPECT_THAT(said, Not(HasSubstr("left out")));
}

TEST_F(Init, SaysWhatIsWrongAndKeepsTheSourcesThatBuild) {
  folder.write("good.cu", "__global__ void good() {}");
  folder.write("bad.cu", "#include <iostream>\n__global__ void bad() { missing(); }");
  folder.write("host.cu", "#include <iostream>\n__global__ void k() {}");
  folder.write("none.cu", "template <int N> __global__ void k() {}");
  folder.write("odd.json", R"([{"file": 3}])");
  const Ran partly = kiln({"init", "good.cu", "bad.cu", "--target", "sm_90"});
  EXPECT_EQ(partly.code, 1);
  EXPECT_THAT(partly.err, AllOf(HasSubstr("bad.cu:2"), HasSubstr("missing"), Not(HasSubstr("marker"))));
  EXPECT_TRUE(json::parse(partly.out).at("kernels").contains("good"));

  const std::vector<std::tuple<std::vector<std::string>, int, std::string>> faults{
      {{"init"}, 2, "name the sources"},
      {{"init", "absent.cu"}, 2, "absent.cu"},
      {{"init", "good.cu", "--", "-I"}, 2, "lacks its value"},
      {{"init", "good.cu", "--name", "a b"}, 2, "cannot name"},
      {{"init", "good.cu", "--", "--cuda-gpu-arch=sm_90", "-funsigned-char"}, 2, "-funsigned-char"},
      {{"init", "good.cu", "--target", "cpu"}, 2, "cpu"},
      {{"init", "--compile-commands", "odd.json"}, 2, "odd.json"},
      {{"init", "none.cu", "--target", "sm_90"}, 1, "no kernel"},
      {{"init", "host.cu", "--target", "sm_90"}, 3, "KILN_NVCC"}};
  for (const auto& [arguments, code, words] : faults) {
    const Ran ran = kiln(arguments, {{"KILN_NVCC", "/nonexistent"}});
    EXPECT_EQ(ran.code, code) << ran.err;
    EXPECT_THAT(ran.err, HasSubstr(words));
    EXPECT_THAT(ran.out, IsEmpty());
  }
}

} // namespace
} // namespace kiln::testing
