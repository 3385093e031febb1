#include "rtc/image/image_data.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/emit/wrapper.hpp"
#include "src/source/tree.hpp"
#include "src/support/access.hpp"
#include "tests/unit/rtc/project.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

TEST_P(EveryCompiler, ResolvesIncludesAsACompilerDoes) {
  const Project project(
      R"("include_dirs": ["lib"], "options": {"cuda": ["-Imore", "-include", "first.h", "-DPICK=<picked.h>"],
        "hip": ["-Imore", "-include", "first.h", "-DPICK=<picked.h>"], "cpu": ["-Imore", "-include", "first.h", "-DPICK=<picked.h>"]},)" +
          one_kernel,
      {{"a/common.h", "#pragma once\nconstexpr int a = 1;"},
       {"b/common.h", "#pragma once\nconstexpr int b = 2;"},
       {"a/use.h", "#include \"common.h\""},
       {"b/use.h", "#include \"common.h\"\n#include \"../a/common.h\""},
       {"lib/t/params.hpp", "#error a generated copy was used"},
       {"lib/deep/c.h", "constexpr int c = 3;"},
       {"more/picked.h", "constexpr int d = 4;"},
       {"first.h", "constexpr int e = 5;"},
       {"named.h", "constexpr int f = 6;"},
       {"k.cu", R"(#include <t/params.hpp>
        #include "a/use.h"
        #include "b/use.h"
        #if __has_include(<deep/c.h>) && !__has_include("absent.h")
        #include <deep/c.h>
        #else
        #include "absent.h"
        #endif
        #include PICK
        #define NAMED "named.h"
        #include NAMED
        static_assert(a + b + c + d + e + f == 21 && __LINE__ == 12);
        __global__ void k() {})"}});
  EXPECT_FALSE(project.build(GetParam()).kernel("k").cached);
  project.write("named.h", "constexpr int f = 7;");
  EXPECT_THAT(project.fault(GetParam()).what(), HasSubstr("k.cu:12"));
}

TEST_P(EveryCompiler, FollowsHeadersThatMacrosNameOrAskAbout) {
  const std::string picks = "#undef PART\n#define PART \"part.h\"\n#include PART";
  const Project project(R"("include_dirs": ["near", "far"],)" + one_kernel,
                        {{"a/pick.h", picks},
                         {"b/pick.h", picks},
                         {"a/part.h", "constexpr int a = 1;"},
                         {"b/part.h", "constexpr int b = 2;"},
                         {"near/c.h", "#include_next <c.h>\rconstexpr int c = far + 1;\r"},
                         {"far/c.h", "constexpr int far = 2;"},
                         {"k.cu", R"(#include "a/pick.h"
        #include "b/pick.h"
        #include <c.h>
        #define NAMED "far/c.h"
        #define HAS(name) __has_include(name)
        #define HAS_LATE __has_include("late.h")
        #if !__has_include(NAMED) || !HAS("a/part.h") || HAS("absent.h") || 'a' != 97
        #error a header was missed
        #elif HAS_LATE
        #error late.h was seen
        #endif
        static_assert(a + b + c == 6);
        __global__ void k() {})"}});
  EXPECT_THAT(project.build(GetParam()).warnings(), IsEmpty());
  project.write("late.h", "");
  EXPECT_THAT(project.fault(GetParam()).what(), HasSubstr("late.h was seen"));
}

TEST_F(Nvrtc, ALinkedFileIncludesTheNeighboursOfTheLink) {
  const Project project(
      R"("kernels": {"a": {"source": "a/k.cu", "entry": "k<1>"}, "b": {"source": "b/k.cu", "entry": "k<2>"},
                     "also_a": {"source": "alias/k.cu", "entry": "k<3>"}})",
      {{"k.cu", "#include \"n.h\"\ntemplate <int M> __global__ void k() { static_assert(M % 2 == N % 2); }"},
       {"a/n.h", "#define N 1"},
       {"b/n.h", "#define N 2"},
       {"both.cu", "#include \"a/k.cu\"\n#include \"b/k.cu\""}});
  for (const char* link : {"a/k.cu", "b/k.cu"}) std::filesystem::create_symlink("../k.cu", project / link);
  std::filesystem::create_directory_symlink("a", project / "alias");
  const Image image = project.build();
  EXPECT_THAT(image.binaries(), SizeIs(2));
  EXPECT_EQ(image.kernel("a").binary, image.kernel("also_a").binary);

  source::Tree tree(project.settings().program());
  EXPECT_THAT(thrown<InputError>([&] { return tree.closure("both.cu", {}, {}); }).what(), HasSubstr("means both"));
}

TEST_F(Nvrtc, RefusesAGeneratedWrapperThatIsIncludedByItsPath) {
  const Project project(one_kernel, {{"k.cu", "#include \"gen/t/params.hpp\"\n__global__ void k() {}"}});
  project.write("gen/t/params.hpp", emit::standalone_wrapper(project.settings()));
  EXPECT_THAT(project.fault().what(), HasSubstr("include <t/params.hpp> instead"));
}

TEST_F(Nvrtc, RefusesAMacroThatHidesAConstant) {
  const std::string constants = R"("constants": {"N": 4, "M": 2}, )";
  const std::string alias = "#include <t/params.hpp>\n#define M t::params::M\n";
  const std::string kernel = "__global__ void k() {}";
  EXPECT_THAT(Project(constants + one_kernel, {{"k.cu", alias + kernel}}).build().warnings(), IsEmpty());
  EXPECT_THAT(Project(constants + one_kernel, {{"k.cu", alias + "#define N 8\n" + kernel}}).fault().what(),
              AllOf(HasSubstr("k.cu:3"), HasSubstr("hides the constant N"), HasSubstr("defines")));
  EXPECT_THAT(Project(constants + R"("options": {"cuda": ["-DN=8"]},)" + one_kernel, {{"k.cu", kernel}}).fault().what(),
              HasSubstr("hides the constant N"));
}

TEST_F(Nvrtc, SaysWhyAKernelCannotHaveTheProgramsName) {
  const Project project(R"("kernels": {"t": {"source": "k.cu"}})",
                        {{"k.cu", "#include <t/params.hpp>\n__global__ void t() {}"}});
  EXPECT_THAT(project.fault().what(), HasSubstr("makes t a namespace"));
}

TEST_P(EveryCompiler, SaysThatALaunchBelongsInHostCode) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}\nvoid go() { k<<<1, 1>>>(); }"}});
  if (Target(GetParam()).backend() == Backend::cuda) GTEST_SKIP() << "NVRTC takes it for a launch by the device";
  EXPECT_THAT(project.fault(GetParam()).what(), HasSubstr("kiln compiles device code only"));
}

TEST_P(EveryCompiler, NoOptionUndoesStrictMath) {
  const Project project(R"("math": "strict", "options": {"hip": ["-ffast-math"], "cpu": ["-Ofast"]},)" + one_kernel,
                        {{"k.cu", "#ifdef __FAST_MATH__\n#error fast\n#endif\n__global__ void k() {}"}});
  EXPECT_THAT(project.build(GetParam()).kernels(), SizeIs(1));
}

TEST_F(Nvrtc, FollowsAComputedIncludeByItsFullPathButNoDotsInsideOne) {
  const Project project(one_kernel, {{"x.h", ""}, {"sub/y.h", ""}});
  project.write("k.cu", "#define STR(x) #x\n#include STR(" + (project / "x.h").string() + ")\n__global__ void k() {}");
  EXPECT_THAT(project.build().kernels(), SizeIs(1));
  project.write("x.h", "#error changed");
  EXPECT_THAT(project.fault().what(), HasSubstr("changed"));
  project.write("k.cu", "#define STR(x) #x\n#include STR(sub/../x.h)\n__global__ void k() {}");
  EXPECT_THAT(project.fault().what(), AllOf(HasSubstr("k.cu:2"), HasSubstr("follows no ..")));
}

const std::string macro_kernels = R"("defines": true,
  "constants": {"T": {"type": "type", "default": "float", "values": ["float", "double"]}, "ON": true, "N": 4},
  "kernels": {"a": {"source": "k.cu", "threads": "N * 32", "constants": {"ONLY_A": 2}},
              "b": {"source": "k.cu", "threads": 64, "constants": {"N": 8}}})";

TEST_P(EveryCompiler, DefinesMacrosForAnUneditedSourceAndBoundsIt) {
  const Project project(macro_kernels, {{"k.cu", R"(#include <type_traits>
    #ifndef N
    #define N 1
    #endif
    #if !ON
    #error ON is 1
    #endif
    extern "C" __global__ void a(T* p) {
      static_assert(N == 4 && ONLY_A == 2 && std::is_same_v<T, float>);
      #pragma unroll N
      for (int i = 0; i < 64; ++i) p[i] += 1;
    }
    __global__ void __launch_bounds__(256) b(T* p) { static_assert(N == 8); })"}});
  const Image image = project.build(GetParam());
  EXPECT_EQ(image.kernel("a").resources.max_threads, 128);
  EXPECT_EQ(image.kernel("b").resources.max_threads, 64);
}

TEST_P(EveryCompiler, AKernelMayBeDeclaredMoreThanOnce) {
  const Project project(R"("defines": true, "kernels": {"plain": {"source": "k.cu", "threads": 64},
      "portable": {"source": "k.cu"}, "made": {"source": "k.cu", "entry": "any<int>"}})",
                        {{"k.h", R"(#define KERNEL __global__
    __global__ void __launch_bounds__(128) plain(int*);KERNEL void portable();
    class Private { int n; friend KERNEL void portable(); };)"},
                         {"k.cu", R"(#include "k.h"
    __global__ void plain(int* p) { *p = [] { return 1; }(); }
    int unannotated() { return 2; }
    KERNEL void portable() { Private p; p.n = 1; printf("%d", p.n); }
    template <class T> __global__ void any(T* p) { *p = unannotated(); }
    template <> __global__ void any<char>(char*) {}
    #define INSTANTIATE(T) \
      template __global__ void any<T>(T*);
    INSTANTIATE(int))"}});
  const Image image = project.build(GetParam());
  EXPECT_EQ(image.kernel("made").signature, "void(int*)");
  EXPECT_EQ(image.kernel("plain").resources.max_threads, 64);
}

TEST_F(Nvrtc, AKernelWhoseQualifierIsAMacroIsLeftOutOfTheOthersBinaries) {
  const Project project(macro_kernels,
                        {{"k.cu", "#define KERNEL extern \"C\" __global__\n"
                                  "KERNEL void a(T* p) { *p = ONLY_A; }\nKERNEL void b(T* p) { *p = N; }"}});
  const Image image = project.build();
  EXPECT_EQ(image.kernel("a").resources.max_threads, 128);
  EXPECT_EQ(image.kernel("b").resources.max_threads, 64);
}

TEST_F(Nvrtc, AMacroMayNameATypeOfTheSourcesOwnAndAnEntryMayUseValues) {
  const Project project(
      R"("constants": {"N": 3, "CELL": {"type": "type", "default": "Pair", "values": ["Pair"]}},
      "defines": true, "kernels": {"k": {"source": "k.cu", "entry": "k<N>", "threads": 64}})",
      {{"k.cu", "struct Pair { int a, b; };\ntemplate <int M> __global__ void k(CELL*) { static_assert(M == 3); }"}});
  EXPECT_EQ(project.build().kernel("k").signature, "void(Pair*)");
  const Project plain(
      R"("constants": {"n": 3}, "kernels": {"k": {"source": "k.cu", "entry": "k<t::params::n>", "threads": 64}})",
      {{"k.cu", "template <int M> __global__ void k() { static_assert(M == 3); }"}});
  EXPECT_THAT(plain.build().kernels(), SizeIs(1));
}

TEST_F(Nvrtc, RefusesASourceThatRedefinesAConstantsMacro) {
  const Project project(R"("defines": true, "constants": {"N": 4},)" + one_kernel, {});
  for (const std::string line : {"#define N 4", "#undef N"}) {
    project.write("k.cu", "\n" + line + "\n__global__ void k() {}");
    EXPECT_THAT(project.fault().what(), AllOf(HasSubstr("k.cu:2"), HasSubstr("N is a constant of the defaults file")));
  }
}

TEST_F(Nvrtc, BoundsAKernelThatAMacroWritesAndHidesMacrosFromCub) {
  const Project project(
      R"("defines": true, "constants": {"T": 1, "N": 2},)" + one_kernel,
      {{"k.cu", "#include <cub/warp/warp_reduce.cuh>\n#define KERNEL(name) __global__ void name(int* p)\n"
                "KERNEL(k) { *p = T + N; }"}});
  EXPECT_EQ(project.build().kernel("k").resources.max_threads, 64);
}

TEST_P(EveryCompiler, KeepsEveryVariableThatTheHostMayWrite) {
  const Project project(one_kernel, {{"k.cu", R"(template <class T> struct Span { T* first; };
    constexpr int n = 1;
    struct Sizes { static constexpr int m = 1; };
    __constant__ Span<const int> span[n * Sizes::m];
    __device__ struct Span<int> other = {nullptr};
    static __device__ int only_read = 1;
    namespace nv { __constant__ int in_a_librarys_namespace; }
    __global__ void k() { *other.first = *span[0].first + only_read + nv::in_a_librarys_namespace; })"}});
  const Image image = project.build(GetParam());
  std::set<std::string> names;
  for (const rtc::VariableSymbol& variable : detail::Access::impl(image).binaries[0].compiled.symbols.variables)
    names.insert(variable.name);
  EXPECT_THAT(names, ElementsAre("nv::in_a_librarys_namespace", "only_read", "other", "span"));
}

TEST_P(EveryDevice, KeepsEachSourcesStaticNamesApart) {
  const auto source = [](const char* name, int value) {
    return fmt::format("static __device__ int own() {{ return {0}; }} struct S {{ char c[{0}]; }};\n"
                       "__global__ void {1}(int* p) {{ p[{0}] = own() * sizeof(S); }}",
                       value, name);
  };
  const Project project(R"("kernels": {"a": {"source": "a.cu", "threads": 1}, "b": {"source": "b.cu", "threads": 1}})",
                        {{"a.cu", source("a", 1)}, {"b.cu", source("b", 2)}});
  const Device on = device();
  const Module module = on.load(project.build(on.target().name()));
  const Buffer out(on, std::vector<int>(3));
  for (const char* name : {"a", "b"}) module.kernel<void(int*)>(name).launch(blocks(1), {}, out);
  EXPECT_THAT(out.download(), ElementsAre(0, 1, 4));
}

TEST_F(Nvrtc, ACubinHoldsNoProbeAndNoConstantThatNothingUses) {
  const Project project(R"("constants": {"table": [1, 2], "idle": [3, 4]}, )" + one_kernel, {{"k.cu", R"(
    #include <t/params.hpp>
    constexpr int unused = 1;
    __device__ int kiln_for_the_host;
    __global__ void k(int* p) { *p = t::params::table[*p]; })"}});
  const Image image = project.build();
  const auto code = image.binaries().at(0).code;
  const std::string cubin(reinterpret_cast<const char*>(code.data()), code.size());
  std::string names;
  for (const rtc::ElfFile file(cubin); const rtc::ElfFile::Symbol& symbol : file.symbols)
    names.append(symbol.name).append(" ");
  EXPECT_THAT(names, AllOf(HasSubstr("table"), HasSubstr("kiln_for_the_host")));
  for (const char* name : {"idle", "unused", "threads", "warp_size", "kiln_probe"})
    EXPECT_THAT(names, Not(HasSubstr(name)));
}

} // namespace
} // namespace kiln::testing
