#include "tests/unit/rtc/project.hpp"

#include <bit>
#include <cstring>
#include <numbers>
#include <random>

namespace kiln::testing {
namespace {

INSTANTIATE_TEST_SUITE_P(Compile, EveryCompiler, ::testing::Values("sm_90", "gfx90a", "cpu"),
                         [](const auto& test) { return std::string(test.param); });
INSTANTIATE_TEST_SUITE_P(Compile, EveryDevice, ::testing::Values(Backend::cuda, Backend::hip, Backend::cpu),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST_P(EveryCompiler, BakesEveryTypeAsAConstantExpression) {
  const Project project(R"json(
    "constants": {"on": true, "i": -2147483648, "u": {"type": "uint", "default": 4294967295},
      "low": {"type": "int64", "default": -9223372036854775808}, "top": {"type": "uint64", "default": 18446744073709551615},
      "pi": {"type": "double", "default": 3.141592653589793}, "zero": -0.0, "tiny": 1e-45,
      "inf": {"type": "float", "default": "-inf"}, "nan": {"type": "float", "default": "nan"},
      "rows": {"type": "float[]", "default": [85.2, 86]},
      "index": {"type": "type", "default": "uint16_t", "values": ["uint16_t"]},
      "mode": {"type": "enum", "default": "b", "values": ["a", "b"]},
      "storage": {"type": "type", "default": "half", "values": ["float", "half"]}},
    "kernels": {"k": {"source": "k.cu", "threads": [32, 2], "min_blocks": 2, "items_per_thread": [4, 2],
                      "constants": {"items": "threads / 16", "w": {"type": "int[]", "default": [1, 2, 3]}}}},
    "asserts": [{"that": "min(k.items, 9) == max(ceil_div(7, 2), -1)", "message": "\"quoted\" \\ ??/\n*/ é"}])json",
                        {{"k.cu", R"(#include <t/params.hpp>
    #include <type_traits>
    namespace p = t::params;
    template <class T, class U> constexpr bool is(const U&) { return std::is_same_v<T, U>; }
    constexpr unsigned bits(float x) { return __builtin_bit_cast(unsigned, x); }
    static_assert(p::on && p::i == -2147483647 - 1 && is<int>(p::i) && p::u == ~0U && is<unsigned>(p::u));
    static_assert(p::low == -9223372036854775807LL - 1 && p::top == ~0ULL && p::pi == 0x1.921fb54442d18p+1);
    static_assert(bits(p::zero) == 0x80000000U && bits(p::tiny) == 1 && bits(p::inf) == 0xff800000U);
    static_assert(bits(p::nan) == 0x7fc00000U && p::rows[0] == 85.2f && sizeof p::rows == 8);
    static_assert(p::mode == p::mode_t::b && sizeof(p::storage) == 2 && p::warp_size == KILN_WARP_SIZE);
    static_assert(p::k::threads == 64 && p::k::threads_y == 2 && p::k::items_per_thread_x == 4 && p::k::min_blocks == 2);
    static_assert(sizeof(p::index) == 2);
    static_assert(p::k::items == 4 && p::k::w[2] == 3 && sizeof p::k::w == 12);
    __global__ void KILN_BOUNDS(p::k) k(float* out, int i) { *out = p::rows[i] + p::k::w[i]; })"}});
  const Image image = project.build(GetParam());
  EXPECT_EQ(image.kernel("k").resources.max_threads, 64);
  EXPECT_EQ(image.kernel("k").signature, "void(float*, int)");
  EXPECT_THAT(image.warnings(), IsEmpty());
}

TEST_P(EveryDevice, ReadsBackTheHostsBitsForAnyFloat) {
  std::mt19937_64 random(7);
  std::vector<float> floats{std::numbers::pi_v<float>,
                            -0.0F,
                            7.038531e-26F,
                            std::numeric_limits<float>::denorm_min(),
                            std::numeric_limits<float>::max(),
                            std::numeric_limits<float>::infinity(),
                            std::numeric_limits<float>::quiet_NaN()};
  std::vector<double> doubles(floats.begin(), floats.end());
  doubles[3] = std::numeric_limits<double>::denorm_min();
  while (floats.size() < 256) {
    floats.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(random()) | 0x00400000U)); // No signalling NaN.
    doubles.push_back(std::bit_cast<double>(random() | 0x0008000000000000ULL));
  }
  const Project project(R"("constants": {"f": {"type": "float[]"}, "d": {"type": "double[]"}},)" + one_kernel,
                        {{"k.cu", R"(#include <t/params.hpp>
    __global__ void k(float* f, double* d) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      f[i] = t::params::f[i];
      d[i] = t::params::d[i];
    })"}});
  const Device on = device();
  const Module module = on.load(compile(project.settings(on.target().name()).set("f", floats).set("d", doubles)));
  const Buffer<float> f(on, floats.size());
  const Buffer<double> d(on, doubles.size());
  module.kernel<void(float*, double*)>("k").launch(cover(floats.size()), {}, f, d);
  EXPECT_EQ(Value(f.download()), Value(floats));
  EXPECT_EQ(Value(d.download()), Value(doubles));
}

TEST_F(Nvrtc, RecompilesOnlyTheSourcesThatSeeAChange) {
  const auto source = [](const std::string& name, const std::string& body) {
    return "#include <t/params.hpp>\n// Not c.\n__global__ void KILN_BOUNDS(t::params::" + name + ") " + name +
           "(int* p) { " + body + " }";
  };
  const Project project(
      R"("constants": {"n": 1}, "kernels": {"a": {"source": "a.cu", "threads": 64},
      "b": {"source": "b.cu", "threads": 64}, "c": {"source": "c.cu", "threads": 64}},
      "asserts": [{"that": "a.threads + c.threads < 2000", "message": "too many"}])",
      {{"a.cu", source("a", "")}, {"b.cu", source("b", "*p = t::params::a::threads;")}, {"c.cu", source("c", "")}});
  const auto compiled = [&](const char* assignment) {
    std::string names;
    const Image image = compile(project.settings().apply_assignment(assignment));
    for (const CompiledKernel& kernel : image.kernels()) names += kernel.cached ? "" : kernel.name;
    return names;
  };
  EXPECT_EQ(compiled("n=1"), "abc");
  EXPECT_EQ(compiled("n=1"), "");
  EXPECT_EQ(compiled("c.threads=128"), "c");
  EXPECT_EQ(compiled("a.threads=128"), "ab");
  EXPECT_EQ(compiled("a.blocks=7"), "");
  EXPECT_EQ(compiled("n=2"), "abc");
}

TEST_F(Nvrtc, FindsCubAndCooperativeGroupsWithNoFlag) {
  const Project project(one_kernel, {{"k.cu", R"(#include <cuda.h>
    #include <cuda_runtime.h>
    #include <cstdint>
    #include <cooperative_groups.h>
    #include <cub/block/block_reduce.cuh>
    __global__ void k(std::int32_t* p) {
      using Reduce = cub::BlockReduce<int, 64>;
      __shared__ Reduce::TempStorage storage;
      *p = Reduce(storage).Sum(cooperative_groups::this_thread_block().thread_rank());
    })"}});
  EXPECT_GT(project.build().kernel("k").resources.shared_bytes, 0);
}

TEST_F(Nvrtc, MathModesAndOptionsReachTheCompiler) {
  const Project project(
      R"("options": {"cuda": ["-DSCALE=3", "--use_fast_math"]}, "kernels": {
      "strict": {"source": "k.cu", "entry": "k<0>", "threads": 64, "math": "strict"},
      "loose": {"source": "k.cu", "entry": "k<1>", "threads": 64}})",
      {{"k.cu", "template <int> __global__ void k(float* p) { p[0] = p[1] * p[2] + SCALE / p[3]; }"}});
  const Image image = compile(project.settings(), {.assembly = true});
  const auto ptx = [&](const char* kernel) {
    return std::string(image.binaries()[image.kernel(kernel).binary].assembly);
  };
  EXPECT_THAT(ptx("strict"), AllOf(HasSubstr("div.rn.f32"), Not(HasSubstr("fma")), HasSubstr("\"k.cu\"")));
  EXPECT_THAT(ptx("loose"), AllOf(HasSubstr("div.approx"), HasSubstr("fma")));
}

TEST_F(Nvrtc, ServesVariantsAndNewerGpusAndNamesItsTargetsForOthers) {
  const Project project(
      one_kernel + R"(, "targets": {"sm_90": {"k.threads": 96}})",
      {{"k.cu", "#include <t/params.hpp>\n__global__ void KILN_BOUNDS(t::params::k) k() {\n"
                "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\nasm volatile(\"wgmma.fence.sync.aligned;\");\n#endif\n}"}});
  const Image variant = compile(project.settings("sm_90a"), {.assembly = true});
  EXPECT_EQ(variant.kernel("k").resources.max_threads, 96);
  EXPECT_EQ(variant.binaries()[0].name, "k.cubin");
  EXPECT_THAT(std::string(variant.binaries()[0].assembly), HasSubstr("wgmma"));

  std::string notices;
  const Image newer =
      compile(project.settings("sm_990"), {.on_notice = [&](const Diagnostic& d) { notices += d.text(); }});
  EXPECT_EQ(newer.binaries()[0].name, "k.ptx");
  EXPECT_THAT(notices, HasSubstr("sm_990 is newer than NVRTC"));
  EXPECT_THAT(project.fault<UnavailableError>("sm_990a").what(),
              AllOf(HasSubstr("libnvrtc"), HasSubstr("NVRTC 1"), HasSubstr("sm_80, sm_86")));
}

TEST_F(Nvrtc, ALibraryThatIsNamedIsTheOnlyOneTried) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  const ScopedVariable missing("KILN_NVRTC", "/no/such/libnvrtc.so");
  EXPECT_THAT(project.fault<UnavailableError>().what(), HasSubstr("KILN_NVRTC names /no/such/libnvrtc.so"));
  const ScopedVariable not_a_library("KILN_NVRTC", project.defaults().c_str());
  EXPECT_THAT(project.fault<UnavailableError>().what(), HasSubstr("cannot load " + project.defaults()));
}

TEST_F(Nvrtc, WorksFromAPrivatePrefixWithNoLibraryPath) {
  namespace fs = std::filesystem;
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  const fs::path library = find_compiler(Backend::cuda).path;
  const fs::path prefix = project / "my [prefix]/lib";
  fs::create_directories(prefix);
  for (const fs::path& file : fs::directory_iterator(library.parent_path()))
    if (file == library || file.filename().string().starts_with("libnvrtc-builtins.so."))
      fs::copy_file(file, prefix / file.filename());
  const ScopedVariable named("KILN_NVRTC", (prefix / library.filename()).c_str());
  const ScopedVariable no_path("LD_LIBRARY_PATH", nullptr);
  const Compiler compiler({.cache = {.enabled = false}});
  EXPECT_THAT(compiler.compile(project.settings()).kernels(), SizeIs(1));
  std::string maps;
  for (const int worker : children_of(::getpid()))
    maps += read_file("/proc/" + std::to_string(worker) + "/maps").value();
  EXPECT_THAT(maps, HasSubstr(prefix.string() + "/libnvrtc-builtins"));
}

} // namespace
} // namespace kiln::testing
