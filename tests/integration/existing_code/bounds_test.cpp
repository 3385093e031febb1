#include "tests/unit/rtc/with_compiler.hpp"

namespace kiln::testing {
namespace {

/// Takes over a hundred registers if it may, so the assembler's own count shows whether a bound reached it.
std::string hungry_kernel(const std::string& attributes) {
  return "// The bound is on the second line.\n__global__ void " + attributes + R"( k(float* x, int n) {
    float v[100];
    #pragma unroll
    for (int i = 0; i < 100; ++i) v[i] = x[threadIdx.x + 1024 * i];
    #pragma unroll 1
    for (int round = 0; round < n; ++round)
      #pragma unroll
      for (int i = 0; i < 100; ++i) v[i] = v[i] * v[(i + 37) % 100] + 1;
    #pragma unroll
    for (int i = 0; i < 100; ++i) x[threadIdx.x + 1024 * i] = v[i];
  })";
}

class OwnBounds : public WithCompiler {
protected:
  static Resources built(const std::string& attributes, const std::string& overrides) {
    const Project project(keys() + R"("kernels": {"k": {"source": "k.cu", "threads": 256}})",
                          {{"k.cu", hungry_kernel(attributes)}});
    Settings settings = project.settings(target());
    settings.apply_text(R"({"set": {)" + overrides + "}}");
    return compile(settings).kernels().front().resources;
  }
};
class OwnGpuBounds : public OwnBounds {};

INSTANTIATE_TEST_SUITE_P(All, OwnBounds,
                         ::testing::Values("sm_90 rtc", "sm_90 full", "gfx90a rtc", "gfx90a full", "cpu rtc"),
                         test_name);
INSTANTIATE_TEST_SUITE_P(All, OwnGpuBounds, ::testing::Values("sm_90 rtc", "sm_90 full", "gfx90a rtc", "gfx90a full"),
                         test_name);

TEST_P(OwnBounds, ThreadsMayLowerThemAndNeverRaiseThem) {
  EXPECT_EQ(built("__launch_bounds__(256)", R"("k.threads": 128)").max_threads, 128);
  const Diagnostic fault =
      thrown<InputError>([] { return built("__launch_bounds__(256)", R"("k.threads": 512)"); }).diagnostic();
  EXPECT_EQ(fault.where.line, 2);
  EXPECT_THAT(fault.text(), AllOf(HasSubstr("k.threads = 512, but its launch bound in the source is 256"),
                                  HasSubstr("raise the source's bound")));
}

TEST_P(OwnGpuBounds, MinBlocksReplacesTheSourcesInBothDirections) {
  EXPECT_GT(built("__launch_bounds__(256, 1)", "").registers, 100);
  EXPECT_LE(built("__launch_bounds__(256)", R"("k.min_blocks": 8)").registers, 64);
  EXPECT_LE(built("__launch_bounds__(256, 1)", R"("k.min_blocks": 8)").registers, 64);
  EXPECT_LE(built("__launch_bounds__(256, 8)", "").registers, 64);
  EXPECT_GT(built("__launch_bounds__(256, 8)", R"("k.min_blocks": 1)").registers, 100);
}

TEST_P(OwnGpuBounds, MaxRegistersLimitsAKernelWithThemOrWithout) {
  for (const char* attributes : {"", "__launch_bounds__(256, 1)"}) {
    const Resources limited = built(attributes, R"("k.max_registers": 80)");
    EXPECT_THAT(limited.registers, AllOf(::testing::Le(80), ::testing::Gt(40))) << attributes;
    EXPECT_EQ(limited.max_threads, 256);
  }
}

TEST_P(OwnGpuBounds, TheTighterOfMinBlocksAndMaxRegistersHolds) {
  EXPECT_LE(built("", R"("k.max_registers": 96, "k.min_blocks": 8)").registers, 64);
  EXPECT_LE(built("", R"("k.max_registers": 48, "k.min_blocks": 2)").registers, 48);
}

TEST(FixedBlock, IsKeptAndAnotherIsRefused) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  if (find_compiler(Backend::cuda).name.starts_with("NVRTC 12.")) GTEST_SKIP() << "__block_size__ needs CUDA 13";
  const Project project(R"("kernels": {"k": {"source": "k.cu", "threads": [64, 2]}})",
                        {{"k.cu", "__global__ void __block_size__((64, 2, 1)) k() {}"}});
  Settings settings = project.settings();
  settings.set("k.min_blocks", 2);
  EXPECT_EQ(compile(settings).kernels().front().resources.max_threads, 128);
  settings.set("k.threads", 64);
  EXPECT_THAT(thrown<InputError>([&] { return compile(settings); }).what(), HasSubstr("fixes its block at 128"));
}

} // namespace
} // namespace kiln::testing
