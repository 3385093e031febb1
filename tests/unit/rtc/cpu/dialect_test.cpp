#include "tests/unit/rtc/cpu/fixture.hpp"

#include "rtc/cpu/compiler/dialect.hpp"

#include <bit>
#include <cfenv>

namespace kiln::testing {
namespace {

TEST_P(CpuKernels, AtomicsLoseNothingAcrossCores) {
  constexpr int n = 2000 * 64;
  EXPECT_THAT(
      run("atomics", blocks(2000), {0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0}),
      ElementsAre(2 * n, -n, 1 - n, n - 1, 255, ~255, 5, n % 7, 7 - (n % 7), std::bit_cast<int>(float{n}), 0, n));
}

TEST_P(CpuKernels, IntrinsicsGiveWhatAGpuGives) { EXPECT_NO_THROW(run("intrinsics")); }

TEST_P(CpuKernels, MathFunctionsHaveCudasOverloads) { EXPECT_NO_THROW(run("functions")); }

TEST_P(CpuKernels, EveryHalfRoundsToNearestEven) { EXPECT_NO_THROW(run("halves")); }

TEST_P(CpuKernels, TheHostReachesStaticVariablesButNotConstOnes) {
  EXPECT_THAT(run("variables", blocks(1), {0}), ElementsAre(2 + 10 + 100 + 1));
  module().write("tables::weights", std::array{3, 4});
  module().write("tables::bias", 20);
  module().write("calls", 5);
  EXPECT_THAT(run("variables", blocks(1), {1}), ElementsAre(4 + 20 + 200 + 6));
  EXPECT_EQ(module().read<int>("calls"), 6);
  EXPECT_THROW(module().write("fixed", std::array{0, 0}), InputError);
}

TEST_P(CpuKernels, ModulesFromOneImageShareNoVariableAsTheyComeAndGo) {
  module().write("calls", 50);
  for (int round = 0; round < 4; ++round) {
    const Module other = device().load(module().image());
    EXPECT_EQ(other.read<int>("calls"), 0);
    other.write("calls", 7);
  }
  EXPECT_EQ(module().read<int>("calls"), 50);
}

TEST(CpuMath, StrictNeverFusesAndNoModeReachesOrLeavesTheApplication) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  constexpr std::string_view source = R"(__global__ void k(float* v) {
    if (threadIdx.x == 0) v[0] = v[0] * v[0] - 1, v[1] = v[1] * 0.5f, v[2] = v[2] + 0x1p-30f;
  })";
  for (const std::string math : {"strict", "fast"}) {
    const auto kernel =
        Device::cpu().load(compile_text(source, R"(, "math": ")" + math + '"')).kernel<void(float*)>("k");
    std::array values{1 + 0x1p-13F, 0x1p-126F, 1.0F};
    std::fesetround(FE_UPWARD);
    kernel.launch(blocks(1), {}, values.data());
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    if (math == "strict") {
      EXPECT_THAT(values, ElementsAre(0x1p-12F, 0x1p-127F, 1.0F));
    }
    const volatile float smallest_normal = 0x1p-126F;
    EXPECT_NE(std::bit_cast<unsigned>(smallest_normal / 2), 0U) << "denormals are flushed after " << math;
  }
}

TEST(CpuSource, OnlyAVariablesDeviceIsMarked) {
  using rtc::cpu::adapt_source;
  EXPECT_EQ(adapt_source("static __device__ int a = f(1);"), "static __kiln_var int a = f(1);");
  EXPECT_EQ(adapt_source("int n = 1'0; __device__ __align__(8) T<2> a[2];"),
            "int n = 1'0; __kiln_var __align__(8) T<2> a[2];");
  for (const char* same :
       {"__device__ int f(int a[2]);", "__device__ T& operator=(T);", "[=] __device__ { g(); };",
        "__device__ If<N == 1> f();", "// __device__ int a;", "/* __device__ int a; */",
        "s = \"\\\" __device__ int a;\";", "s = R\"x(\" __device__ int a;)x\";", "#define __global__ inline",
        "#ifdef __device__\nusing T = int;", "__device__", "/*", "\"\\", "R\"("})
    EXPECT_EQ(adapt_source(same), same);
}

TEST(CpuSource, AKernelIsNotMadeInlineTwiceOrInAnExplicitInstance) {
  using rtc::cpu::adapt_source;
  EXPECT_EQ(adapt_source("inline __global__ void k();"), "inline __device__ void k();");
  EXPECT_EQ(adapt_source("template __global__ void k<1>();"), "template __device__ void k<1>();");
  EXPECT_EQ(adapt_source("template <> __global__ void k<1>();"), "template <> __global__ void k<1>();");
}

} // namespace
} // namespace kiln::testing
