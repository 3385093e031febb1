#include "rtc/toolchain/elf.hpp"
#include "tests/unit/rtc/project.hpp"

#include <kiln/bundle.hpp>

#include <fmt/format.h>

namespace kiln::testing {
namespace {

const std::string two_modes = R"("kernels": {"a": {"source": "k.cu", "threads": 32, "math": "fast"},
                                             "b": {"source": "k.cu", "threads": 32}})";

TEST_P(EveryCompiler, RefusesToGiveKernelsThatShareAWrittenVariableACopyEach) {
  const Project project(two_modes,
                        {{"k.cu", "#define GPU __device__\nstatic GPU int count; __global__ void a() { count = 1; }\n"
                                  "__global__ void b(int* p) { *p = count; }"}});
  EXPECT_THAT(project.fault(GetParam()).what(), AllOf(HasSubstr("k.cu:2"), HasSubstr("the variable count")));
}

TEST_P(EveryDevice, WritesEveryCopyOfAVariableThatKernelsOnlyRead) {
  const Project project(two_modes, {{"k.cu", R"(__constant__ int base, step; constexpr int fixed = 1;
    __global__ void a(int* p) { p[0] = base + step; }
    __global__ void b(int* p) { p[1] = base - step * fixed; })"}});
  const Device on = device();
  const Module module = on.load(project.build(on.target().name()));
  EXPECT_THAT(module.image().binaries(), SizeIs(2));
  module.write("base", 10);
  module.write("step", 3);
  EXPECT_THROW(module.write("fixed", 2), InputError);
  const Buffer<int> out(on, 2);
  for (const char* name : {"a", "b"}) module.kernel<void(int*)>(name).launch(blocks(1), {}, out);
  EXPECT_THAT(out.download(), ElementsAre(13, 7));
}

std::string machine_code(const Image& image, const std::string& kernel) {
  return std::string(
      rtc::ElfFile(image.binaries()[image.kernel(kernel).binary].code).section(".text." + kernel)->bytes);
}

TEST_F(Nvrtc, SplitsALargeSourceIntoTheSameCodeUnlessItHoldsState) {
  std::string kernels;
  std::string source = "static __device__ float f(float x) { return expf(x) / x; }\n";
  for (int n = 0; n < 16; ++n) {
    kernels += fmt::format(R"({}"k{}": {{"source": "k.cu", "threads": 64}})", n == 0 ? "" : ",", n);
    source += fmt::format("extern \"C\" __global__ void k{0}(float* p) {{ *p = f(p[{0}]); }}\n", n);
  }
  const Project project("\"kernels\": {" + kernels + "}", {{"k.cu", source}});
  const Image split = project.build();
  project.write("k.cu", source + "__device__ int shared_by_all;");
  const Image whole = project.build();
  EXPECT_THAT(split.binaries(), SizeIs(3));
  EXPECT_THAT(whole.binaries(), SizeIs(1));
  EXPECT_EQ(split.kernels()[15].name, "k15");
  for (const CompiledKernel& kernel : whole.kernels())
    EXPECT_EQ(machine_code(split, kernel.name), machine_code(whole, kernel.name));
}

TEST_P(EveryCompiler, KernelsThatShareOnlyConstantsMayDiffer) {
  const Project project(two_modes,
                        {{"k.cu", R"(__device__ const float table[64]{1, 4, 9}; static __constant__ int step = 2;
    constexpr float fixed[4]{1, 2, 3, 4};
    __device__ __noinline__ void pick(const float* from, float* to) { *to = from[threadIdx.x]; }
    __device__ inline int bin(float x) { const float* at = table; while (*at < x) ++at; return at - table; }
    __global__ void a(float* p, const float** q) { for (float x : table) p[bin(x)] += step; pick(table, p); *q = fixed; }
    __global__ void b(float* p) { p[0] = bin(p[1]) + step + fixed[threadIdx.x]; })"}});
  EXPECT_THAT(project.build(GetParam()).binaries(), SizeIs(2));
}

TEST_P(EveryCompiler, KernelsThatDifferMayNotShareAStaticLocalOrAFunctionsAddress) {
  const Project project(two_modes, {{"k.cu", R"(using F = int(int); __device__ int twice(int x) { return 2 * x; }
    static __device__ int& slot() { static int kept(-1); return kept; }
    __global__ void a(F** f) { *f = twice; slot() = 1; }
    __global__ void b(F** f, int* p) { *p = (*f)(slot()); })"}});
  EXPECT_THAT(project.fault(GetParam()).what(),
              AllOf(HasSubstr("k.cu:2"), HasSubstr("a and b both use the variable slot()::kept"),
                    HasSubstr("a may pass on the address of twice(int)")));
}

TEST_P(EveryDevice, AVariableThatOneBinaryAloneUsesHasOneCopy) {
  const Project project(two_modes, {{"k.cu", "__device__ int count;\n__global__ void a() { count = 7; }\n"
                                             "__global__ void b() { __syncthreads(); }"}});
  const Device on = device();
  const Module module = on.load(project.build(on.target().name()));
  module.kernel<void()>("a").launch(blocks(1), {});
  EXPECT_EQ(module.read<int>("count"), 7);
}

TEST_F(Nvrtc, BundlesThatWerePackedApartCannotDoubleAVariable) {
  const Project project(two_modes, {{"k.cu", "__device__ int count;\n__global__ void a() { count = 7; }\n"
                                             "__global__ void b(int* p) { *p = count; }"}});
  for (const char* name : {"a", "b"})
    write_bundle(project / name, std::vector{Compiler().compile(project.settings(), {name})});
  const Compiler node(
      {.worker = "/nonexistent", .cache = {.enabled = false}, .bundles = {project / "a", project / "b"}});
  EXPECT_THAT(thrown<CompileError>([&] { return node.compile(project.settings()); }).what(),
              HasSubstr("the variable count"));
}

TEST_F(Nvrtc, PartsThatTurnOutToShareAVariableBecomeOneBinaryWhichABundleServes) {
  std::string kernels;
  std::string source = "__device__ inline int& slot() { static int kept(-1); return kept; }\n";
  for (int n = 0; n < 16; ++n) {
    kernels += fmt::format(R"({}"k{}": {{"source": "k.cu", "threads": 64}})", n == 0 ? "" : ",", n);
    source += fmt::format("__global__ void k{}(int* p) {{ *p = {}; }}\n", n, n == 3 ? "++slot()" : "1");
  }
  const Project project("\"kernels\": {" + kernels + "}", {{"k.cu", source}});
  const Image image = project.build();
  EXPECT_THAT(image.binaries(), SizeIs(1));
  EXPECT_THAT(project.build().kernels(), AllOf(SizeIs(16), Each(::testing::Field(&CompiledKernel::cached, true))));
  write_bundle(project / "bundle", std::vector{image});
  const Compiler node({.worker = "/nonexistent", .cache = {.enabled = false}, .bundles = {project / "bundle"}});
  EXPECT_THAT(node.compile(project.settings()).binaries(), SizeIs(1));
}

const std::string own_macros = R"("defines": true, "kernels": {
  "a": {"source": "k.cu", "entry": "one::k<int>", "threads": 32, "constants": {"N": 4, "ONLY_A": 2}},
  "b": {"source": "k.cu", "entry": "two::other", "threads": 64, "constants": {"N": 8}}})";

TEST_P(EveryCompiler, AnotherBinarysKernelNeedNotCompileUnderTheseMacros) {
  const Project project(own_macros, {{"k.cu", R"(namespace one { template <class T> __global__ void k(T* p) {
    #if N % ONLY_A != 0
    #error ONLY_A must divide N
    #endif
    #define FROM_A 5
      *p = ONLY_A; }
    template __global__ void k<int>(int*); }
    namespace two { __global__ void other(); }
    __global__ void two::other() { static_assert(N == 8 && FROM_A == 5); })"}});
  const Image image = project.build(GetParam());
  EXPECT_EQ(image.kernel("a").resources.max_threads, 32);
  EXPECT_EQ(image.kernel("b").resources.max_threads, 64);
  EXPECT_THAT(image.warnings(), IsEmpty());
}

TEST_F(Nvrtc, AFaultIsReportedWithoutTheNoiseOfAnotherBinarysKernel) {
  const Project project(own_macros,
                        {{"k.cu", "namespace one { template <class T> __global__ void k() { (void)ONLY_A; } }\n"
                                  "namespace two { __global__ void other() { missing(); } }"}});
  EXPECT_THAT(project.fault().what(), AllOf(HasSubstr("missing"), Not(HasSubstr("ONLY_A"))));
}

TEST_P(EveryCompiler, AKernelThatOnlyLooksLikeAnotherBinarysKeepsItsBody) {
  const Project project(two_modes, {{"k.cu", "#define b a\n__global__ void b(int*) {}\n#undef b\n"
                                             "#define a b\n__global__ void a(float*) {}\n#undef a\n"}});
  const Image image = project.build(GetParam());
  EXPECT_EQ(image.kernel("a").signature, "void(int*)");
  EXPECT_EQ(image.kernel("b").signature, "void(float*)");
}

TEST_P(EveryCompiler, AnEntryNeverBecomesTheStubOfAnotherBinarysKernel) {
  const Project project(
      R"("defines": true, "kernels": {"a": {"source": "k.cu", "entry": "first", "constants": {"A": 1}},
      "b": {"source": "k.cu", "entry": "k<2>", "constants": {"B": 1}}, "c": {"source": "k.cu", "constants": {"C": 1}}})",
      {{"k.cu", "template <int N> __global__ void k(int* p) { *p = N; }\n#define first k<1>\n"
                "__global__ void c(int* p) { *p = C; }"}});
  EXPECT_THROW((void)Compiler().compile(project.settings(GetParam()), {"a"}), CompileError);
}

TEST_P(EveryCompiler, AnotherBinarysKernelMayBeStaticAndBoundedByItsOwnConstant) {
  const Project project(
      R"("defines": true, "options": {"hip": ["-Wall", "-Werror"], "cpu": ["-Wall", "-Werror"]}, "kernels": {
      "a": {"source": "k.cu", "threads": 32, "constants": {"A": 64}}, "b": {"source": "k.cu", "constants": {"B": 1}}})",
      {{"k.cu", "static __global__ void __launch_bounds__(A) a(void** p) { *p = malloc(A); }\n"
                "static __global__ void b(void** p) { *p = malloc(B); }"}});
  EXPECT_EQ(project.build(GetParam()).kernel("a").resources.max_threads, 32);
}

TEST_F(Nvrtc, AKernelsValuesCanBeReachedByAPastedName) {
  const Project project(R"("kernels": {"k": {"source": "k.cu"}, "far_away": {"threads": 96}})",
                        {{"k.cu", "#include <t/params.hpp>\n#define OF(x) t::params::far_##x\n"
                                  "__global__ void k() { static_assert(OF(away)::threads == 96); }"}});
  EXPECT_THAT(project.build().kernels(), SizeIs(1));
  EXPECT_TRUE(project.build().kernel("k").cached);
  EXPECT_THROW((void)compile(project.settings().set("far_away.threads", 32)), Error);
}

} // namespace
} // namespace kiln::testing
