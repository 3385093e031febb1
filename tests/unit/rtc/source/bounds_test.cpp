
#include "tests/unit/rtc/project.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

/// Each kernel has 32 threads more than the one before. Gives the bounds in the binary.
std::vector<int> bounds_of(const std::vector<std::string>& entries, const std::string& source, const char* target) {
  std::string kernels;
  for (std::size_t at = 0; at < entries.size(); ++at)
    kernels += fmt::format(R"({}"k{}": {{"source": "k.cu", "entry": "{}", "threads": {}}})", at == 0 ? "" : ",", at,
                           entries[at], 32 * (at + 1));
  const Project project(R"("defines": true, "system_include_dirs": ["lib"], "kernels": {)" + kernels + "}",
                        {{"k.cu", source}, {"lib/lib.h", "#define LIB_KERNEL __global__ __launch_bounds__(512)\n"}});
  const Image image = project.build(target);
  EXPECT_THAT(image.binaries(), SizeIs(1));
  std::vector<int> bounds;
  for (const CompiledKernel& kernel : image.kernels()) bounds.push_back(kernel.resources.max_threads);
  return bounds;
}

class GpuCompiler : public EveryCompiler {};
INSTANTIATE_TEST_SUITE_P(Bounds, GpuCompiler, ::testing::Values("sm_90", "gfx90a"));

TEST_P(GpuCompiler, EachKernelGetsItsOwnWhateverDeclaresIt) {
  EXPECT_THAT(bounds_of({"a::k", "b::k", "t<int>", "t<char>", "o(float*)", "made", "a::hidden", "dead", "own"}, R"(
    __device__ int count;
    namespace a { __global__ void k() { ++count; } namespace { __global__ void hidden() {} } }
    namespace b { static __global__ void k() { --count; } }
    template <class T> __global__ void t() {}
    __global__ void o(int*) {}
    __global__ void o(float*) {}
    #define MAKE(name) extern "C" __global__ void name() {}
    MAKE(made)
    __global__ void
    #if 0
    __launch_bounds__(32)
    #endif
    dead() {}
    __global__ void __launch_bounds__(1024) own();
    __global__ void own() {})",
                        GetParam()),
              ElementsAre(32, 64, 96, 128, 160, 192, 224, 256, 288));
}

TEST_P(GpuCompiler, OneThatALibrarysMacroGivesIsLowered) {
  EXPECT_THAT(
      bounds_of({"own", "plain"}, "#include <lib.h>\nLIB_KERNEL void own() {}\n__global__ void plain() {}", GetParam()),
      ElementsAre(32, 64));
}

TEST(HiprtcBackEnd, WarnsAtTheUsersLine) {
  KILN_NEEDS_COMPILER(Backend::hip);
  const std::string loop = "__global__ void k(int* p) {\n#pragma unroll\nwhile (*p) p += *p; *p = 1; }";
  const Project project(one_kernel, {{"k.cu", loop}});
  const std::vector<Diagnostic> warnings = project.build("gfx90a").warnings();
  ASSERT_THAT(warnings, SizeIs(1));
  EXPECT_THAT(warnings[0].text(),
              AllOf(HasSubstr("not unrolled"), ::testing::ContainsRegex("k.cu:[0-9]+:[0-9]+: warning")));
}

TEST_P(GpuCompiler, TwoEntriesForOneFunctionEachGetTheirOwn) {
  EXPECT_THAT(bounds_of({"t<int>", "t<signed>"}, "template <class T> __global__ void t() {}", GetParam()),
              ElementsAre(32, 64));
}

TEST_P(GpuCompiler, ATemplateThatTheSourceInstantiatesGetsThem) {

  EXPECT_THAT(bounds_of({"t<int>", "k"},
                        "template <class T> __global__ void t() {}\ntemplate __global__ void t<int>();\n"
                        "namespace n { __global__ void k() {} }\nusing n::k;",
                        GetParam()),
              ElementsAre(32, 64));
}

} // namespace
} // namespace kiln::testing
