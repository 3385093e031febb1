#include "tests/unit/rtc/project.hpp"

namespace kiln::testing {
namespace {

/// A kernel after `top`. Its static_asserts are the test's.
Project with_kernel(const std::string& top, const std::string& body, const std::string& members = "") {
  return {members + one_kernel, {{"k.cu", top + "\n__global__ void k(float* o) { " + body + " }\n"}}};
}

class Dialects : public EveryCompiler {
protected:
  static std::vector<Diagnostic> warnings_of(const std::string& top, const std::string& body,
                                             const std::string& members = "") {
    return with_kernel(top, body, members).build(GetParam()).warnings();
  }
};

INSTANTIATE_TEST_SUITE_P(On, Dialects, ::testing::Values("sm_90", "gfx90a"));

TEST_P(Dialects, HaveWhatTheFullCompilersGiveWithNoInclude) {
  EXPECT_THAT(warnings_of("static_assert(INT_MAX == 2147483647 && M_PI > 3.14159265 && sizeof(__int128) == 16);\n"
                          "#if UINT_MAX != 0xffffffff\n#error\n#endif",
                          "register uint n = RAND_MAX; ushort s = 1; *o = n + s > *o ? INFINITY : NAN;"),
              IsEmpty());
  EXPECT_THAT(warnings_of("", "int64_t n = *o; *o = std::sqrt(n) + std::min(o[1], o[2]);"), IsEmpty());
}

TEST_P(Dialects, LetASourcesOwnDefinitionWin) {
  const std::string uses_another = "*o = INFINITY + INT_MIN;";
  for (const std::string own : {"#define M_PI 3", "#ifndef M_PI\n#define M_PI 3\n#endif", "constexpr int M_PI = 3;"})
    EXPECT_THAT(warnings_of(own + "\nstatic_assert(M_PI == 3);", uses_another), IsEmpty()) << own;
  EXPECT_THAT(warnings_of("static_assert(M_PI == 3);", uses_another,
                          R"("options": {"cuda": ["-DM_PI=3"], "hip": ["-DM_PI=3"]},)"),
              IsEmpty());
  EXPECT_THAT(warnings_of("static_assert(M_PI == 3);", uses_another, R"("defines": true, "constants": {"M_PI": 3},)"),
              IsEmpty());
  EXPECT_THAT(warnings_of("typedef char ssize_t; static_assert(sizeof(ssize_t) == 1);", "*o = uint(*o);"), IsEmpty());
}

TEST_P(Dialects, LetItWinOverALaterInclude) {
  for (const std::string top :
       {"#define M_PI 3\n#include <cmath>\nstatic_assert(M_PI == 3);",
        "#define RAND_MAX 3\n#include <cstdlib>\nstatic_assert(RAND_MAX == 3);",
        "#include <cstdlib>\nconstexpr int RAND_MAX = 3;", "#define FLT_MAX 3.402823466e38f\n#include <cmath>"})
    EXPECT_NO_THROW((void)warnings_of(top, "")) << top;
}

TEST_P(Dialects, TakeTheBranchThatTheFullCompilersDo) {
  const std::string wide = "#if ULONG_MAX <= 0xffffffff\n#define WRONG\n#endif\n";
  for (const std::string& top : {wide + "#include <cstdint>", "#ifdef _MSC_VER\n#include <limits.h>\n#endif\n" + wide,
                                 std::string("#if BYTE_ORDER == BIG_ENDIAN || __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ "
                                             "|| !defined(__SIZEOF_INT128__)\n#define WRONG\n#endif")})
    EXPECT_THAT(warnings_of(top + "\n#ifdef WRONG\n#error\n#endif", ""), IsEmpty()) << top;
}

TEST_P(Dialects, GiveSeveralKindsOfNamesOnOneLine) {
  EXPECT_THAT(
      warnings_of("", "u_int n = std::min(*o, INFINITY); *o = isnormal(*o) + __builtin_popcount(n) + MAXFLOAT;"),
      IsEmpty());
}

TEST(DialectOnTheCpu, HasTheSameNames) {
  const Project project =
      with_kernel("#if INT_MAX < 1\n#error\n#endif", "uint n = std::sqrt(*o) * M_PI; o[hipThreadIdx_x] = n;");
  EXPECT_THAT(project.build("cpu").warnings(), IsEmpty());
}

TEST_P(Dialects, MissWhenTheKeptLibraryIsAnother) {
  const Project project = with_kernel("#include <algorithm>", "std::rotate(o, o + 1, o + 4);");
  EXPECT_FALSE(project.build(GetParam()).kernel("k").cached);
  project.write("other/x86-linux/bits/c++config.h", "");
  const bool is_amd = Target(GetParam()).backend() == Backend::hip;
  const ScopedVariable other(is_amd ? "KILN_LIBSTDCXX" : "KILN_CUDA_INCLUDE", (project / "other").c_str());
  KILN_SKIP_IF(!is_amd && find_compiler(Backend::cuda).name >= "NVRTC 13.3" ? "this NVRTC carries its own" : "");
  EXPECT_THROW((void)project.build(GetParam()), CompileError);
}

TEST_P(Dialects, GiveANameWhoseDefinitionIsInADeadBranch) {
  EXPECT_THAT(warnings_of("#ifdef _WIN32\n#define M_PI 3\n#endif\nstatic_assert(M_PI > 3);", "*o = 1;"), IsEmpty());
  EXPECT_THAT(warnings_of("#ifdef _WIN32\n#include <cmath>\n#include <tuple>\n#endif", "*o = M_PI;"), IsEmpty());
}

TEST_P(Dialects, LeaveASourceItsOwnStd) {
  EXPECT_THAT(warnings_of("namespace std { template <class T> struct remove_const { using type = T; }; }\n"
                          "#if 0\nfloat host_only = INFINITY;\n#endif",
                          "*o = uint(*o);"),
              IsEmpty());
}

TEST_P(Dialects, ReportTheSourcesOwnErrorAndNoOther) {
  const std::string text = with_kernel("#include <tuple>", "uint n = M_PI + typo; *o = n;").fault(GetParam()).what();
  EXPECT_THAT(text, AllOf(HasSubstr("typo"), Not(HasSubstr("M_PI")), Not(HasSubstr("uint")), Not(HasSubstr("tuple"))));
}

TEST_P(Dialects, TakeAnOlderStandard) {
  const char* cpp11 = R"("options": {"cuda": ["-std=c++11"], "hip": ["-std=c++11"]},)";
  EXPECT_THAT(warnings_of("#include <cmath>", "register float x = *o; *o = std::sqrt(x);", cpp11), IsEmpty());
}

TEST_P(Dialects, FetchFromTheKeptLibraryWhatABuiltInHeaderLacks) {
  const Project project = with_kernel(
      "#include <algorithm>\n#include <type_traits>\nstatic_assert(sizeof(std::aligned_storage<3, 8>::type) == 8);",
      "std::rotate(o, o + 1, o + 4);");
  EXPECT_FALSE(project.build(GetParam()).kernel("k").cached);
  EXPECT_TRUE(project.build(GetParam()).kernel("k").cached);
}

TEST(DialectOnAmd, HasHipsOwnNamesAndTypes) {
  KILN_NEEDS_COMPILER(Backend::hip);
  const Project project = with_kernel(
      "#include <hip/hip_bf16.h>\n#include <hip/hip_complex.h>\nstatic_assert(sizeof(__hip_bfloat162) == 4);",
      "const auto x = __float2bfloat16(*o); "
      "o[hipThreadIdx_x] = __bfloat162float(x * x) + hipCabsf(make_hipFloatComplex(*o, hipBlockDim_x));");
  EXPECT_THAT(project.build("gfx90a").warnings(), IsEmpty());
}

TEST(DialectOnAmd, AFolderThatIsNotLibstdcxxIsAnError) {
  KILN_NEEDS_COMPILER(Backend::hip);
  const Project project = with_kernel("#include <tuple>", "");
  const ScopedVariable library("KILN_LIBSTDCXX", project.path().c_str());
  EXPECT_THAT(project.fault<UnavailableError>("gfx90a").what(), HasSubstr("KILN_LIBSTDCXX"));
}

TEST_F(Nvrtc, HasTheHostsIntegerTypesBesideCub) {
  const std::string same =
      "static_assert(std::is_same_v<cuda::std::uint64_t, size_t> && std::is_same_v<uint64_t, size_t>);";
  EXPECT_THAT(
      with_kernel("#include <cub/block/block_radix_sort.cuh>\n#include <type_traits>\n" + same, "").build().warnings(),
      IsEmpty());
}

TEST_F(Nvrtc, TakesCodeThatWasWrittenForItsLongLong) {
  EXPECT_THAT(with_kernel("#include <cstdint>", "atomicAdd((uint64_t*)o, 1);").build().warnings(), IsEmpty());
  EXPECT_THAT(with_kernel("#include <cstdint>\nusing u64 = uint64_t;\ntemplate <class> struct N;\n"
                          "template <> struct N<unsigned long long> {};",
                          "(void)N<u64>();")
                  .build()
                  .warnings(),
              IsEmpty());
  EXPECT_THAT(with_kernel("typedef unsigned long long uint64_t;\n#include <cuda/std/cstdint>", "").build().warnings(),
              IsEmpty());
}

/// The compiler library alone, with no toolkit.
class BareNvrtc : public ::testing::Test {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Backend::cuda); }

  /// Why it cannot; empty if it can.
  std::string choose(const char* variable) {
    const std::optional<std::string> library = environment(variable);
    if (!library) {
      EXPECT_FALSE(environment("CI")) << "CI must set " << variable;
      return std::string("needs ") + variable + ", which tools/dev test sets";
    }
    chosen_.emplace("KILN_NVRTC", library->c_str());
    return "";
  }

private:
  std::optional<ScopedVariable> chosen_;
  ScopedVariable no_headers_{"KILN_CUDA_INCLUDE", ":"};
};

TEST_F(BareNvrtc, HasTheBuiltInHeadersAndSaysWhereTheOthersComeFrom) {
  KILN_SKIP_IF(choose("KILN_TEST_LAST_NVRTC_12"));
  EXPECT_THAT(with_kernel("#include <array>", "*o = std::sqrt(std::array{1, 2}[0]) * M_PI;").build().warnings(),
              IsEmpty());
  EXPECT_THAT(with_kernel("#if __has_include(<span>)\n#error\n#endif", "").build().warnings(), IsEmpty());
  EXPECT_THAT(with_kernel("#include <algorithm>", "std::rotate(o, o, o);").fault().what(),
              HasSubstr("KILN_CUDA_INCLUDE"));
  for (const std::string header : {"tuple", "cuda_fp16.h", "cub/cub.cuh"})
    EXPECT_THAT(with_kernel("#include <" + header + ">", "").fault().what(),
                AllOf(HasSubstr("KILN_CUDA_INCLUDE"), HasSubstr("nvidia-cuda-cccl"), Not(HasSubstr("\"full\""))));
}

TEST_F(BareNvrtc, TheNewestUsesTheHeadersThatItCarries) {
  KILN_SKIP_IF(choose("KILN_TEST_NEWEST_NVRTC"));
  const Project project =
      with_kernel("#include <cuda_fp16.h>\n#include <tuple>", "*o = std::get<0>(std::tuple(half(*o)));");
  EXPECT_THAT(project.build().warnings(), IsEmpty());
  EXPECT_TRUE(project.build().kernel("k").cached);
}

} // namespace
} // namespace kiln::testing
