#include "tests/unit/rtc/project.hpp"

#include <bit>

namespace kiln::testing {
namespace {

TEST_F(Nvrtc, AToolkitsOwnHeaderIsNotShadowedByABuiltInOne) {
  const std::string parts = "toolkit/cuda/std/detail/libcxx/include/";
  const Project project(one_kernel, {{parts + "climits", "constexpr int toolkits_own = 1;"},
                                     {parts + "limits", "#include \"climits\""},
                                     {"k.cu", R"(#define BY_MACRO <climits>
    #include BY_MACRO
    #include <limits>
    #include <cuda/std/detail/libcxx/include/limits>
    #if !__has_include(<climits>)
    #error it is there
    #endif
    struct climits;
    template <class> constexpr int two = 2;
    static_assert(toolkits_own + two<climits> == 3 && std::numeric_limits<int>::max() == INT_MAX);
    __global__ void k() {})"}});
  const ScopedVariable headers("KILN_CUDA_INCLUDE", (project.path().string() + "/toolkit:").c_str());
  EXPECT_THAT(project.build().warnings(), IsEmpty());
}

TEST_F(Nvrtc, RefusesMoreThan48KiBOfStaticSharedMemory) {
  const auto with_floats = [](int count) {
    return Project(one_kernel,
                   {{"k.cu", "__global__ void k(float* p, int i) { __shared__ float tile[" + std::to_string(count) +
                                 "]; tile[i] = *p; __syncthreads(); *p = *tile; }"}});
  };
  EXPECT_EQ(with_floats(12288).build().kernel("k").resources.shared_bytes, 48 << 10);
  EXPECT_THAT(with_floats(12289).fault().what(), HasSubstr("too much shared data"));
}

TEST_F(Nvrtc, AHeaderFolderThatIsNotThereIsAnError) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  const ScopedVariable headers("KILN_CUDA_INCLUDE", (project / "nowhere").c_str());
  EXPECT_THAT(project.fault<UnavailableError>().what(), AllOf(HasSubstr("KILN_CUDA_INCLUDE"), HasSubstr("nowhere")));
}

/// NVRTC 12.0 with its own headers, as NVIDIA's wheels lay them out.
class OldestNvrtc : public ::testing::Test {
protected:
  void SetUp() override {
    KILN_NEEDS_COMPILER(Backend::cuda);
    const auto library = environment("KILN_TEST_OLDEST_NVRTC");
    if (!library && environment("CI")) FAIL() << "CI must have NVRTC 12.0";
    if (!library) GTEST_SKIP() << "needs NVRTC 12.0 in KILN_TEST_OLDEST_NVRTC, which tools/dev test sets";
    chosen_.emplace("KILN_NVRTC", library->c_str());
  }

private:
  std::optional<ScopedVariable> chosen_;
};

TEST_F(OldestNvrtc, CompilesForAGpuThatNvrtc13HasDropped) {
  const Project project(one_kernel, {{"k.cu", R"(#include <cuda.h>
    #include <cuda_fp16.h>
    #include <limits>
    __global__ void k(float* p) { *p = std::numeric_limits<float>::quiet_NaN(); })"}});
  const Image image = compile(project.settings("sm_61"), {.assembly = true});
  EXPECT_EQ(image.compiler(), "NVRTC 12.0");
  EXPECT_THAT(std::string(image.binaries()[0].assembly), HasSubstr(std::to_string(0x7fc00000)));
}

TEST_F(OldestNvrtc, CompilesForADebugger) {
  const Project project(R"("options": {"cuda": ["-G"]}, )" + one_kernel,
                        {{"k.cu", "__global__ void k(int* p) { *p = 1; }"}});
  EXPECT_THAT(std::string(project.build().binaries().at(0).code), HasSubstr(".debug_info"));
}

TEST_F(OldestNvrtc, KnowsWhichHeadersExist) {
  const Project project(one_kernel, {{"there.h", ""}, {"k.cu", R"(#define THERE "there.h"
    #if !__has_include("there.h") || !__has_include(THERE) || !__has_include(<cstdint>) || __has_include("absent.h")
    #error wrong
    #endif
    __global__ void k() {})"}});
  EXPECT_THAT(project.build().kernels(), SizeIs(1));
}

TEST_F(OldestNvrtc, BakesInfinitiesAndDenormalsAndRefusesANan) {
  const Project project(R"("constants": {"x": 1.0, "y": {"type": "double", "default": -1e-320}},)" + one_kernel,
                        {{"k.cu", R"(#include <t/params.hpp>
    static_assert(t::params::y == -1e-320);
    __global__ void k(float* p) { *p = t::params::x; })"}});
  const auto baked = [&](int bits) {
    const Image image = compile(project.settings().set("x", std::bit_cast<float>(bits)), {.assembly = true});
    return std::string(image.binaries()[0].assembly);
  };
  for (const int bits : {0x7f800000, -0x800000, 0x7fffff})
    EXPECT_THAT(baked(bits), HasSubstr(", " + std::to_string(bits) + ";"));
  EXPECT_THAT(thrown<CompileError>([&] { return baked(0x7fc00000); }).what(), HasSubstr("before_nvrtc_12_3"));
}

TEST_F(OldestNvrtc, SaysWhichToolkitCubNeeds) {
  const Project project(one_kernel, {{"k.cu", "#include <cub/block/block_load.cuh>\n__global__ void k() {}"}});
  EXPECT_THAT(project.fault().what(), HasSubstr("note: CUB works with NVRTC from CUDA 12.5 on"));
}

} // namespace
} // namespace kiln::testing
