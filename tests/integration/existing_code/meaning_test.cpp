// A source builds with the meaning that its author and the site gave it, or not at all.

#include "src/support/system.hpp"

#include "tests/unit/rtc/with_compiler.hpp"

namespace kiln::testing {
namespace {

const std::string with_library = R"("system_include_dirs": ["lib"], )";

TEST_P(AnyCompiler, NoByteEndsAFile) {
  const std::string comment = "#define GAIN 1.25f\n// \xff\n#undef GAIN\n";
  const Project project(keys() + with_library + one_kernel,
                        {{"own.h", comment + "#define GAIN 7.75f\n"},
                         {"k.cu", "#include \"own.h\"\n/* \xff */ __global__ void k(float* x) {\n"

                                  "*x = GAIN; }"},
                         {"lib/lib.h", comment + "#define OTHER 7.75f\n"}});
  EXPECT_TRUE(holds(project.build(target()), 7.75F));
  project.write(
      "k.cu", "#include <lib.h>\n#ifdef GAIN\n#define OTHER GAIN\n#endif\n__global__ void k(float* x) { *x = OTHER; }");
  EXPECT_TRUE(holds(project.build(target()), 7.75F));
}

TEST_P(AnyCompiler, AnExternVariableThatNothingDefinesIsAnError) {
  const Project project(keys() + one_kernel, {});
  for (const std::string space : {"__constant__", "__device__", "__constant__ const"}) {
    project.write("k.cu", "extern " + space + " int gain;\n__global__ void k(int* x) { *x = gain; }");
    EXPECT_THAT(project.fault(target()).what(), HasSubstr("'gain' is used but never defined")) << space;
  }
  project.write("k.cu", "extern __constant__ int unused;\n__global__ void k(float* x) { *x = 7.75f; }");
  EXPECT_TRUE(holds(project.build(target()), 7.75F));
}

TEST_P(AnyCompiler, TheHostCanWriteALibrarysVariablesAndThoseThatAMacroDeclares) {
  const Project project(keys() + with_library + one_kernel,
                        {{"lib/field.h", "__constant__ float field[4];\n"}, {"k.cu", R"(#include <field.h>
    #define ON_GPU __device__
    static ON_GPU int level = 1;
    __global__ void k(float* x) { *x = field[threadIdx.x] * level; })"}});
  EXPECT_THAT(pack_bundle(std::array{project.build(target())}),
              AllOf(HasSubstr(R"("name":"field")"), HasSubstr(R"("name":"level")")));
}

TEST_P(AnyCompiler, AMacroThatHidesAConstantIsAnError) {
  const std::string members = R"("constants": {"CUT": 5}, )" + one_kernel;
  const std::string kernel = "__global__ void k(int* x) { *x = CUT; }";
  EXPECT_THAT(Project(members, {{"k.cu", "\n#define CUT 5\n" + kernel}}).fault(target()).what(),
              AllOf(HasSubstr("k.cu:2"), HasSubstr("CUT")));
  EXPECT_NO_THROW(
      (void)Project(
          members,
          {{"k.cu", "#if 0\n#define CUT 5\n#endif\n#include <t/params.hpp>\nusing t::params::CUT;\n" + kernel}})
          .build(target()));
}

TEST_P(FullCompiler, AKernelThatReachesAHostFunctionIsAnError) {
  const std::map<std::string, std::string> files{
      {"lib/shape.h", R"(inline int on_host(int side) { return side * side; }
         struct Square { int side; int area() const { return on_host(side); } };
         template <class Shape> __host__ __device__ int area_of(const Shape& shape) { return shape.area(); })"},
      {"k.cu", "#include <shape.h>\n__global__ void k(int* x) { *x = 7 + area_of(Square{*x}); }"}};
  const Project project(keys() + with_library + one_kernel, files);
  EXPECT_THAT(project.fault(target()).what(), AllOf(HasSubstr("shape.h:3"), HasSubstr("__host__")));

  project.write("k.cu", "#include <shape.h>\nint host() { return area_of(Square{2}); }\n"
                        "__global__ void k(float* x) { *x = 7.75f; }");
  EXPECT_TRUE(holds(project.build(target()), 7.75F));
}

TEST(Nvcc, AHostFunctionBehindAConstexprOneIsAnErrorThoughNothingWarns) {
  KILN_NEEDS_FULL_COMPILER(Backend::cuda);
  const Project project(R"("compiler": "full", )" + one_kernel, {{"k.cu", R"(#include <numeric>
    struct Add { float operator()(float a, float b) const { return a + b; } };
    __global__ void k(float* x) { *x = std::accumulate(x + 1, x + 5, 0.f, Add{}); })"}});
  EXPECT_THAT(project.fault().what(), HasSubstr("a function that only the host has"));
}

TEST(Curand, KernelsThatUseItsTablesMayDiffer) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  if (find_compiler(Backend::cuda).name.starts_with("NVRTC 12."))
    GTEST_SKIP() << "the tests have only CUDA 13's cuRAND";
  const std::optional<std::string> libraries = environment("KILN_TEST_LIBRARIES");
  if (!libraries) GTEST_SKIP() << "needs KILN_TEST_LIBRARIES, which tools/dev test sets";
  const Project project(R"("system_include_dirs": [")" + *libraries +
                            R"("], "kernels": {"a": {"source": "k.cu"}, "b": {"source": "k.cu", "math": "fast"}})",
                        {{"k.cu", R"(#include <curand_kernel.h>
    __global__ void a(curandState* s) { curand_init(1, threadIdx.x, 0, s); }
    __global__ void b(curandState* s) { curand_init(2, threadIdx.x, 0, s); })"}});

  EXPECT_THAT(project.build().binaries(), SizeIs(2));
}

TEST_P(AnyCompiler, TheFunctionsOfMathAreNoMacros) {
  const Project project(keys() + one_kernel, {{"k.cu", R"(#if defined(isnan) || defined pow
    #error a macro
    #endif
    #ifndef isfinite
    #define isfinite(x) 7.75f
    #endif
    #ifndef isfinite
    #error no macro
    #endif
    __global__ void k(float* x) { *x = isfinite(*x); })"}});
  EXPECT_TRUE(holds(project.build(target()), 7.75F));
}

TEST_P(AnyCompiler, APushedMacroComesBackOrIsRefused) {
  const std::string swap = "#pragma push_macro(\"GAIN\")\n#undef GAIN\n#pragma pop_macro(\"GAIN\")\n";
  const std::string kernel = "#ifndef GAIN\n#define GAIN 1.25f\n#endif\n__global__ void k(float* x) { *x = GAIN; }";
  const Project project(keys() + one_kernel, {{"k.cu", swap + kernel}});
  EXPECT_TRUE(holds(project.build(target()), 1.25F));
  project.write("k.cu", "#define GAIN 7.75f\n" + swap + kernel);
  if (GetParam() == "sm_90 rtc")
    EXPECT_THAT(project.fault().what(), AllOf(HasSubstr("k.cu:2"), HasSubstr("NVRTC has no push_macro")));
  else
    EXPECT_TRUE(holds(project.build(target()), 7.75F));
}

TEST(Nvcc, AnEigenExpressionThatItWouldDropIsAnError) {
  KILN_NEEDS_FULL_COMPILER(Backend::cuda);
  const Project project(R"("compiler": "full", "system_include_dirs": [")" KILN_EIGEN_FOLDER "\"], " + one_kernel,
                        {{"k.cu", R"(#include <Eigen/Dense>
    using Matrix = Eigen::Matrix<float, 5, 5>;
    __global__ void k(Matrix* a, const Matrix* b) { *a = a->inverse().transpose() + *b; })"}});
  EXPECT_THAT(project.fault().what(), HasSubstr("a function that only the host has"));
}

TEST_P(AnyCompiler, AnOverrideNeverCopiesAVariableThatCanBeWritten) {
  const std::string two =
      R"("kernels": {"a": {"source": "k.cu", "threads": 1}, "b": {"source": "k.cu", "threads": 1}})";
  const auto split = [&](const std::string& declaration) {
    const Project project(keys() + two, {{"k.cu", declaration + R"(
      __global__ void a(const void** p) { *p = &STATE; }
      __global__ void b(const void** p) { p[1] = &STATE; })"}});
    Settings settings = project.settings(target());
    EXPECT_THAT(compile(settings).binaries(), SizeIs(1));
    settings.apply_text(R"({"set": {"b.math": "strict"}})");
    return compile(settings).binaries().size();
  };
  for (const char* declaration :
       {"__device__ int kiln_hits;\n#define STATE kiln_hits", "__device__ int __count;\n#define STATE __count",
        "struct T { mutable int n; };\n__device__ const T STATE{0};",
        "__device__ inline int& state() { static int n; return n; }\n#define STATE state()",
        "template <class T> __device__ T state;\n#define STATE state<int>"})
    EXPECT_THAT(thrown<Error>([&] { return split(declaration); }).what(), HasSubstr("a copy of its own"))
        << declaration;
  EXPECT_EQ(split("__constant__ int STATE;"), 2U);
  EXPECT_EQ(split("struct V { constexpr V(int n) : x(n) {} int x; };\nnamespace p { __device__ int STATE; }\n"
                  "__device__ const V STATE[2] = {1, 2};"),
            2U);
}

} // namespace
} // namespace kiln::testing
