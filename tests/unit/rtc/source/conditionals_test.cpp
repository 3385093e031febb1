#include "tests/unit/rtc/project.hpp"

namespace kiln::testing {
namespace {

const std::string depth = R"("constants": {"DEPTH": 4},)" + one_kernel;
const std::string around_header = "#include \"k.h\"\n__global__ void k() {}";

TEST_F(Nvrtc, AParametersNameInAConditionalIsRefused) {
  const Project project(depth, {{"k.cu", around_header}});
  for (const std::string test :
       {"#if DEPTH > 0", "#ifdef DEPTH", "#if !defined(DEPTH)", "#if 0\n#elif 1 + \\\n DEPTH", "#if warp_size == 64",
        "#define ABOVE(x) (DEPTH > x)\n#if ABOVE(1)", "#define CAT(a, b) a##b\n#if CAT(DE, PTH)"}) {
    project.write("k.h", "\n" + test + "\n#endif\n");
    const InputError error = project.fault<InputError>();
    EXPECT_EQ(error.diagnostic().where.file, project / "k.h");
    EXPECT_THAT(error.what(), HasSubstr("not a macro")) << test;
  }
}

TEST_P(EveryCompiler, OnlyATestThatThePreprocessorEvaluatesCounts) {
  const std::string harmless = R"(#define ID(DEPTH) DEPTH
    #define A DEPTH
    #if ID(1) && defined(A) && !__has_include(<DEPTH>)
    #elif DEPTH
    #endif
    #if 0
    #ifdef DEPTH
    #endif
    #endif
    #if defined(NEVER) && A > 2
    #endif
    static_assert(__LINE__ == 12);
)";
  const Project project(R"("options": {"cuda": ["-w"], "hip": ["-w"], "cpu": ["-w"]},)" + depth,
                        {{"k.cu", around_header}, {"k.h", harmless}});
  EXPECT_THAT(project.build(GetParam()).kernels(), SizeIs(1));
  project.write("k.h", harmless + "#define B (A + 1)\n#if B > 1\n#endif\n");
  EXPECT_THAT(project.fault<InputError>(GetParam()).what(),
              AllOf(HasSubstr("k.h:14"), HasSubstr("cannot see 'DEPTH'")));
}

TEST_P(EveryCompiler, LinesKeepTheirNumbersAroundADeadTestOfAParameter) {
  const Project project(depth, {{"k.cu", around_header}, {"k.h", R"(#if 0
    #if 1
    #if DEPTH
    #endif
    #endif
    #elif 0
    #else
    static_assert(__LINE__ == 8);
    #endif
    static_assert(__LINE__ == 10);)"}});
  EXPECT_THAT(project.build(GetParam()).kernels(), SizeIs(1));
}

TEST_F(Nvrtc, AMacroThatIsFalseMayNotPassForDefined) {
  const Project project(R"("defines": true, "constants": {"OFF": false, "ON": true, "UNSET": {"type": "int"}},)" +
                            one_kernel,
                        {{"k.cu", around_header}});
  for (const std::string test : {"#ifdef OFF", "#ifndef OFF", "#if defined(OFF) && ON", "#ifdef OFF\nbool b = OFF;"}) {
    project.write("k.h", test + "\nint n;\n#endif\n");
    EXPECT_THAT(project.fault<InputError>().what(), AllOf(HasSubstr("k.h:1"), HasSubstr("write #if OFF"))) << test;
  }
  for (const std::string test :
       {"#ifdef ON", "#ifndef OFF\n#define OFF 1", "#ifndef OFF\n#error", "#if defined(OFF) && OFF",
        "#define threads 64\n#if threads > 32", "#if defined(UNSET) && UNSET > 2"}) {
    project.write("k.h", test + "\n#endif\n");
    EXPECT_THAT(project.build().kernels(), SizeIs(1)) << test;
  }
  project.write("k.h", "#if UNSET > 2\n#endif\n");
  EXPECT_THAT(project.fault<InputError>().what(), HasSubstr("nothing has set it"));
}

} // namespace
} // namespace kiln::testing
