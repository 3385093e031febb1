#include "tests/unit/rtc/project.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

/// `k` needs some 100 registers if it may have them.
const std::map<std::string, std::string> late_files{{"k.cu", R"(#include <t/params.hpp>
  __device__ int launches;
  __global__ void KILN_BOUNDS(t::params::k) k(float* p, int n) {
    float v[80];
    #pragma unroll
    for (int i = 0; i < 80; ++i) v[i] = p[i];
    for (int round = 0; round < n; ++round)
      #pragma unroll
      for (int i = 0; i < 80; ++i) v[i] = v[i] * v[(i + 1) % 80] + 1;
    float sum = 0;
    #pragma unroll
    for (int i = 0; i < 80; ++i) sum += v[i];
    p[80 + threadIdx.x] = sum + blockDim.x;
    if (threadIdx.x == 0) ++launches;
  }
  struct Own { static constexpr int threads = t::params::early::threads, min_blocks = 0, waves_per_simd = 0; };
  __global__ void KILN_BOUNDS(Own) early() { ++launches; })"},
                                                    {"other.cu", "__device__ int other() { return 1; }"}};

std::string late_program(std::string_view more) {
  return fmt::format(R"({} "bounds": "late", "asserts": ["k.threads % 32 == 0"], "kernels": {{
    "k": {{"source": "k.cu", "threads": 64, "shared_bytes": "threads * 4"}},
    "early": {{"source": "k.cu", "threads": 96, "bounds": "early"}}}})",
                     more);
}

/// No compiler can be found while it lives.
struct NoCompilers {
  ScopedVariable nvrtc{"KILN_NVRTC", "/nonexistent"};
  ScopedVariable nvcc{"KILN_NVCC", "/nonexistent"};
};

class LateBounds : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override {
    KILN_NEEDS_COMPILER(Backend::cuda);
    KILN_NEEDS_FULL_COMPILER(Backend::cuda);
  }
  const Project project{late_program(GetParam()), late_files};
};
INSTANTIATE_TEST_SUITE_P(Cuda, LateBounds,
                         ::testing::Values("", R"("compiler": "full",)", R"("link": ["other.cu"], "defines": true,)"),
                         [](const auto& each) { return (std::array{"rtc", "full", "linked"}).at(each.index); });

TEST_P(LateBounds, ChangeWithoutTheFrontEndAndAreCached) {
  const Image first = project.build();
  EXPECT_THAT(first.binaries(), SizeIs(1));
  EXPECT_EQ(first.kernel("k").resources.max_threads, 64);
  EXPECT_EQ(first.kernel("early").resources.max_threads, 96);
  EXPECT_GT(first.kernel("k").resources.registers, 64);

  std::vector<std::string> misses;
  const Settings tight = project.settings().set("k.threads", 512).set("k.min_blocks", 2);
  const Image second = compile(tight, {.cache = {.explain_misses = true}, .on_notice = [&](const Diagnostic& notice) {
                                         misses.push_back(notice.message);
                                       }});
  EXPECT_THAT(misses, ElementsAre(HasSubstr("bounds k"), ::testing::EndsWith(": assemble")));
  const Resources& resources = second.kernel("k").resources;
  EXPECT_FALSE(second.kernel("k").cached);
  EXPECT_EQ(resources.max_threads, 512);
  EXPECT_EQ(resources.min_blocks, 2);
  EXPECT_THAT(resources.registers, AllOf(::testing::Gt(0), ::testing::Le(64)));
  EXPECT_TRUE(compile(tight).kernel("k").cached);
  EXPECT_THROW((void)compile(project.settings().set("k.threads", 48)), InputError);
}

TEST_P(LateBounds, ABundleServesAnyBoundWithNoCompiler) {
  write_bundle(project / "b.kiln", std::array{project.build()});
  const NoCompilers none;
  const CompileOptions options{.cache = {.enabled = false}, .bundles = {project / "b.kiln"}};
  EXPECT_TRUE(compile(project.settings(), options).kernel("k").cached);
  const Image other = compile(project.settings().set("k.threads", 256).set("k.min_blocks", 3), options);
  EXPECT_EQ(other.kernel("k").resources.max_threads, 256);
  EXPECT_EQ(other.kernel("k").resources.min_blocks, 3);
  EXPECT_THROW((void)compile(project.settings().set("early.threads", 32), options), UnavailableError);
}

TEST_P(LateBounds, ComeFromABundleWhereTheCompilerCannotRun) {
  write_bundle(project / "b.kiln", std::array{project.build()});
  const ScopedVariable nvrtc{"KILN_NVRTC", "/nonexistent"};
  const ScopedVariable no_host_compiler{"PATH", "/nonexistent"};
  const CompileOptions options{.cache = {.enabled = false}, .bundles = {project / "b.kiln"}};
  EXPECT_EQ(compile(project.settings().set("k.threads", 256), options).kernel("k").resources.max_threads, 256);
}

TEST_P(LateBounds, RunOnAGpuFromTheCompilerAndFromTheDriver) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  const Device device = Device::gpu();
  const Settings settings(Program::from_file(project.defaults()), device.target());
  const auto check = [&](const Image& image, int threads) {
    const auto kernel = device.load(image).kernel<void(float*, int)>("k");
    Buffer<float> memory(device, std::vector<float>(80 + 1024, 1));
    kernel.launch(blocks(1), {}, memory.data(), 1);
    EXPECT_EQ(memory.download().at(80 + threads - 1), static_cast<float>(161 + threads));
    EXPECT_EQ(kernel.resources().max_threads, threads);
    EXPECT_EQ(kernel.resources().registers, image.kernel("k").resources.registers);
  };
  const Image packed = compile(settings);
  check(packed, 64);
  write_bundle(project / "b.kiln", std::array{packed});

  const NoCompilers none;
  const CompileOptions options{.bundles = {project / "b.kiln"}};
  const Settings large = Settings(settings).set("k.threads", 1024);
  check(compile(large, options), 1024);
  EXPECT_TRUE(compile(large, options).kernel("k").cached);
}

TEST_P(EveryCompiler, TakesLateBoundsAndSaysWhyTheyCannotBeRead) {
  const Project project(late_program(""), late_files);
  EXPECT_EQ(project.build(GetParam()).kernel("k").resources.max_threads, 64);
  for (const char* member : {"threads", "threads_y", "min_blocks"}) {
    project.write("k.cu", fmt::format("#include <t/params.hpp>\n__global__ void early() {{}}\n"
                                      "__global__ void k(int* p) {{ *p = t::params::k::{}; }}",
                                      member));
    EXPECT_THAT(project.fault(GetParam()).what(),
                AllOf(HasSubstr("k.cu:3"),
                      HasSubstr(fmt::format(R"(k::{} is not a constant here, because the kernel has "bounds": "late")",
                                            member))));
  }
}

TEST_F(Nvrtc, WhatFollowsFromALateBoundIsStillBaked) {
  const Project project(
      R"("bounds": "late", "kernels": {"k": {"source": "k.cu", "threads": 64, "shared_bytes": "threads", "constants": {"warps": {"type": "int", "default": "threads / 32"}}}})",
      {{"k.cu", R"(#include <t/params.hpp>
    using P = t::params::k;
    __global__ void k(int* p) { __shared__ int s[P::warps + P::shared_bytes]; s[*p] = 1; __syncthreads(); *p = s[0]; })"}});
  EXPECT_EQ(project.build().kernel("k").resources.shared_bytes, 4 * 66);
  EXPECT_EQ(compile(project.settings().set("k.threads", 128)).kernel("k").resources.shared_bytes, 4 * 132);
}

TEST_F(Nvrtc, TwoKernelsOfOneFunctionEachGetTheirLateBound) {
  const Project project(R"("bounds": "late", "kernels": {"a": {"source": "k.cu", "entry": "k", "threads": 64},
                                                         "b": {"source": "k.cu", "entry": "k", "threads": 128}})",
                        {{"k.cu", "__global__ void k() {}"}});
  const Image image = project.build();
  EXPECT_EQ(image.kernel("a").resources.max_threads, 64);
  EXPECT_EQ(image.kernel("b").resources.max_threads, 128);
}

TEST_F(Nvrtc, TakesTheOptionThatKilnAssemblesWith) {
  const Project project(R"("options": {"cuda": ["--minimal"]}, )" + one_kernel, {{"k.cu", "__global__ void k() {}"}});
  EXPECT_THAT(project.build().binaries(), SizeIs(1));
}

TEST(Bounds, AreEarlyOrLateAndNoOverrideSetsThem) {
  EXPECT_THAT(Project(R"("bounds": "soon", )" + one_kernel, {}).fault<InputError>().what(), HasSubstr(R"("early")"));
  const Project project(one_kernel, {});
  EXPECT_THAT(thrown<InputError>([&] { project.settings().apply_assignment("k.bounds=late"); }).what(),
              HasSubstr("a layer changes values only"));
}

} // namespace
} // namespace kiln::testing
