#include "rtc/plan/plan.hpp"
#include "tests/unit/rtc/project.hpp"

namespace kiln::testing {
namespace {

TEST_P(EveryCompiler, ReportsAFaultInASharedHeaderOnceAtItsLine) {
  const Project project(
      R"("kernels": {"a": {"source": "é dir/a.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 64}})",
      {{"common.h", "// one\r\n/* two\r\n*/\r\n__device__ inline int f() { return missing; }\r\n"},
       {"é dir/a.cu", "#include \"../common.h\"\n__global__ void a(int* p) { *p = f(); }"},
       {"b.cu", "\xEF\xBB\xBF#include \"common.h\"\n__global__ void b(int* p) { *p = f(); }"}});
  const CompileError error = project.fault(GetParam());
  ASSERT_THAT(error.diagnostics(), SizeIs(1)) << error.what();
  EXPECT_EQ(error.diagnostic().where.file, project / "common.h");
  EXPECT_EQ(error.diagnostic().where.line, 4);
  EXPECT_THAT(error.diagnostic().kernels, ElementsAre("a", "b"));
  EXPECT_THAT(error.diagnostic().message, HasSubstr("missing"));
  EXPECT_THAT(error.diagnostic().log, HasSubstr("missing"));
}

TEST_P(EveryCompiler, ShowsTheValuesBehindAStaticAssertAndWhoSetThem) {
  const Project project(R"("constants": {"depth": 4, "other": 1, "rows": "depth + 1"},)" + one_kernel,
                        {{"site.json", "{\"set\": {\n\"depth\": 40}}"}, {"k.cu", R"(#include <t/params.hpp>
    using P = t::params::k;
    constexpr int cells = P::threads * t::params::rows;
    template <class> __device__ void check() { int unrelated = t::params::other; (void)unrelated;
      static_assert(cells <=
                    1000, "too many cells"); }
    __global__ void k() { check<int>(); })"}});
  const auto error =
      thrown<CompileError>([&] { return compile(project.settings(GetParam()).apply_file(project / "site.json")); });
  EXPECT_EQ(error.diagnostic().where.file, project / "k.cu");
  EXPECT_THAT(error.what(),
              AllOf(HasSubstr("too many cells"), HasSubstr("rows = 41"), HasSubstr("k.threads = 64"),
                    ::testing::ContainsRegex("site.json:2:[0-9]+: note: depth = 40"), Not(HasSubstr("other ="))));
}

TEST_P(EveryCompiler, BlamesTheDefaultsFileForAWrongEntry) {
  const Project project(R"("kernels": {"k": {"source": "k.cu", "entry": "kernal", "threads": 64}})",
                        {{"k.cu", "__global__ void kernel() {}"}});
  const CompileError error = project.fault(GetParam());
  ASSERT_THAT(error.diagnostics(), SizeIs(1)) << error.what();
  EXPECT_EQ(error.diagnostic().where.file, project.defaults());
  EXPECT_THAT(error.diagnostic().message, HasSubstr("did you mean 'kernel'?"));
}

TEST_F(Nvrtc, SuggestsTheParameterThatWasMeant) {
  const Project project(R"("constants": {"unroll": 4},)" + one_kernel,
                        {{"k.cu", "#include <t/params.hpp>\n__global__ void k(int* p) { *p = t::params::unrol; }"}});
  EXPECT_THAT(project.fault().what(), AllOf(HasSubstr("k.cu:2"), HasSubstr("did you mean 'unroll'?")));
}

TEST_F(Nvrtc, NamesAForgottenInclude) {
  const Project project(one_kernel, {{"k.cu", "__global__ void KILN_BOUNDS(t::params::k) k() {}"}});
  EXPECT_THAT(project.fault().what(), HasSubstr("this source has no #include <t/params.hpp>"));
  project.write("k.cu", "__global__ void k(half*) {}");
  KILN_NEEDS_COMPILER(Backend::cpu); // libcu++ would declare it for NVRTC.
  EXPECT_THAT(project.fault("cpu").what(), AllOf(HasSubstr("#include <cuda_fp16.h>"), Not(HasSubstr("params.hpp"))));
}

TEST_F(Nvrtc, LeadsWithTheUsersLineForAFaultInsideALibrary) {
  const Project project(one_kernel, {{"k.cu", "#include <array>\n\n__global__ void k() { std::array<void, 2> a; }"}});
  const Location where = project.fault().diagnostic().where;
  EXPECT_EQ(where.file, project / "k.cu");
  EXPECT_EQ(where.line, 3);
}

TEST_F(Nvrtc, KeepsWhatCompiledAndEachWarningOnce) {
  const Project project(
      R"("kernels": {"good": {"source": "good.cu", "threads": 64}, "bad": {"source": "bad.cu", "threads": 64}})",
      {{"good.cu", "__global__ void good() { int idle; }"}, {"bad.cu", "__global__ void bad() { ? }"}});
  for (const bool cached : {false, true}) {
    const Compilation compilation = compile_async(project.settings());
    EXPECT_THAT(thrown<CompileError>([&] { return compilation.get(); }).what(),
                HasSubstr("not compiled for sm_90: bad"));
    const Image image = compilation.partial();
    ASSERT_THAT(image.kernels(), SizeIs(1));
    EXPECT_EQ(image.kernel("good").cached, cached);
    ASSERT_THAT(image.warnings(), SizeIs(1));
    EXPECT_THAT(image.warnings()[0].message, HasSubstr("idle"));
    EXPECT_THAT(thrown<InputError>([&] { return image.kernel("bad"); }).what(), HasSubstr("did not compile"));
  }
}

TEST_F(Nvrtc, SaysThatAConstantIsNotSetWhereverItIsUsed) {
  const Project project(R"("constants": {"cut": {"type": "float"}},)" + one_kernel, {});
  for (const char* use : {"t::params::cut", "cut"}) {
    project.write(
        "k.cu",
        std::string("#include <t/params.hpp>\nusing t::params::warp_size; namespace t::params { namespace in {\n"
                    "__device__ float f() { return ") +
            use + "; } } }\n__global__ void k() {}");
    const InputError error = project.fault<InputError>();
    EXPECT_EQ(error.diagnostic().key, "cut");
    EXPECT_EQ(error.diagnostic().where.line, 3);
  }
  EXPECT_THAT(compile(project.settings().set("cut", 1.5)).kernels(), SizeIs(1));
}

TEST(BeforeCompiling, AMissingSourceIsBlamedOnItsLine) {
  const InputError error = Project(one_kernel, {}).fault<InputError>();
  EXPECT_EQ(error.diagnostic().key, "k.source");
  EXPECT_EQ(error.diagnostic().where.line, 2);
  EXPECT_THAT(error.what(), HasSubstr("k.cu"));
}

TEST(BeforeCompiling, AKernelThatCannotBeBuiltSaysWhy) {
  const Project project(
      R"("kernels": {"idea": {"threads": 64}, "amd": {"source": "k.cu", "threads": 64, "backends": ["hip"]}})",
      {{"k.cu", ""}});
  EXPECT_THAT(project.build().kernels(), IsEmpty());
  const auto why = [&](const char* name) {
    return thrown<InputError>([&] { return Compiler().compile(project.settings(), {name}); }).diagnostic().message;
  };
  EXPECT_THAT(why("idea"), HasSubstr("has no \"source\""));
  EXPECT_THAT(why("amd"), HasSubstr("leave out cuda"));
  EXPECT_THAT(why("ideal"), HasSubstr("did you mean 'idea'?"));
}

} // namespace
} // namespace kiln::testing
