#include "tests/unit/rtc/with_compiler.hpp"

namespace kiln::testing {
namespace {

const std::string writes_value = "\n__global__ void k(float* o) { *o = value; }";

TEST_P(AnyCompiler, AnEntryNamesAnOverload) {
  const std::map<std::string, std::string> files{{"k.cu", R"(namespace ns { struct Hit {};
__global__ void k(float* o) { *o = 1; }
__global__ void k(const Hit*, double* o) { *o = 2; }
template <int N> __global__ void t(int*) {}
template <int N> __global__ void t(int*, int) {}
})"}};
  const Image image =
      Project(keys() + R"json("kernels": {"a": {"source": "k.cu", "entry": "ns::k(float*)", "threads": 64},
    "b": {"source": "k.cu", "entry": "ns::k(const ns::Hit*, double*)", "threads": 128},
    "c": {"source": "k.cu", "entry": "ns::t<2>(int*, int)", "threads": 192}})json",
              files)
          .build(target());
  std::vector<std::string> found;
  for (const CompiledKernel& kernel : image.kernels()) found.push_back(kernel.signature);
  EXPECT_THAT(found, ElementsAre("void(float*)", "void(const ns::Hit*, double*)", "void(int*, int)"));
  if (backend() != Backend::cpu) {
    EXPECT_EQ(image.kernel("a").resources.max_threads, 64);
    EXPECT_EQ(image.kernel("b").resources.max_threads, 128);
  }
  for (const std::string entry : {"ns::k", "ns::k(int*)"})
    EXPECT_THAT(Project(keys() + R"("kernels": {"a": {"source": "k.cu", "entry": ")" + entry + "\"}}", files)
                    .fault(target())
                    .what(),
                HasSubstr("an overload its parameters"))
        << entry;
}

TEST_P(AnyCompiler, AMacrosValueArrivesAsItWasGiven) {
  const std::string flags = R"json(["-DSUM=sum(1, 2)", "-DTEXT=\"`a$b, c\"", "-DGONE", "-UGONE", "-DONE"])json";
  const Project project(keys() + R"("options": {")" + std::string(name_of(backend())) + "\": " + flags + "}, " +
                            one_kernel,
                        {{"k.cu", R"(constexpr int sum(int a, int b) { return a + b; }
static_assert(SUM == 3 && sizeof(TEXT) == 8 && ONE == 1);
#ifndef GONE
__global__ void k() {}
#endif)"}});
  EXPECT_THAT(project.build(target()).kernels(), SizeIs(1));
}

TEST_P(AnyCompiler, FollowsIncludesThatMacrosPieceTogether) {
  const Project project(
      keys() + R"("include_dirs": ["inc"], "constants": {"VERSION": 1}, )" + one_kernel,
      {{"k.cu", "#define LIB(name) <lib/name>\n#include LIB(top.h)" + writes_value},
       {"inc/lib/top.h",
        "#define TEXT(x) #x\n#define GLUE(a, b) a##b\n#define NAMED(x) TEXT(x.h)\n#define OF(v) NAMED(GLUE(v, 0))\n"
        "\n#define TABLE(v) OF(v)\n#include TABLE(VERSION)\n"},
       {"inc/lib/10.h", "constexpr float value = 1111.5f;"},
       {"inc/lib/20.h", "constexpr float value = 2222.5f;"}});
  const Image first = project.build(target());
  EXPECT_TRUE(holds(first, 1111.5F));
  EXPECT_THAT(first.warnings(), IsEmpty());
  EXPECT_TRUE(project.build(target()).kernel("k").cached);
  EXPECT_TRUE(holds(compile(project.settings(target()).set("VERSION", 2)), 2222.5F));

  write_bundle(project / "t.bundle", std::vector{first});
  const CompileOptions bundled{.cache = {.enabled = false}, .bundles = {project / "t.bundle"}};
  EXPECT_TRUE(compile(project.settings(target()), bundled).kernel("k").cached);
  project.write("inc/lib/10.h", "constexpr float value = 3333.5f;");
  EXPECT_TRUE(holds(project.build(target()), 3333.5F));
  EXPECT_TRUE(holds(compile(project.settings(target()), bundled), 3333.5F));
  EXPECT_THAT(thrown<CompileError>([&] { return compile(project.settings(target()).set("VERSION", 3)); }).what(),
              AllOf(HasSubstr("top.h:7"), HasSubstr("30.h"), Not(HasSubstr("kiln_from"))));
}

TEST_P(AnyCompiler, ALibraryIsInTheKeyButNotInABundleAndIsNotBlamed) {
  const Project project(
      keys() + R"("system_include_dirs": ["lib"], )" + one_kernel,
      {{"k.cu", "#include <lib.h>" + writes_value},
       {"lib/lib.h",
        "#include <cstdint>\n#include \"detail/value.h\"\n__device__ inline void f() { int unused; 1 == 2; }\n"},
       {"lib/detail/value.h", "constexpr float value = 1111.5f;"}});
  let_files_settle();
  const Image first = project.build(target());
  EXPECT_THAT(first.warnings(), IsEmpty());
  EXPECT_TRUE(project.build(target()).kernel("k").cached);
  project.write("lib/detail/value.h", "constexpr float value = 2222.5f;");
  EXPECT_TRUE(holds(project.build(target()), 2222.5F));

  write_bundle(project / "t.bundle", std::vector{first});
  std::filesystem::remove_all(project / "lib");
  EXPECT_TRUE(holds(compile(project.settings(target()), {.bundles = {project / "t.bundle"}}), 1111.5F));
}

TEST_P(AnyCompiler, TheProgramsFoldersServeALibrarysIncludes) {
  const Project project(keys() + R"("system_include_dirs": ["lib"], "include_dirs": ["inc"], )" + one_kernel,
                        {{"k.cu", "#include <lib.h>" + writes_value},
                         {"lib/lib.h", "#if __has_include(<lib_config.h>)\n#include <lib_config.h>\n#else\nconstexpr "
                                       "float value = 1111.5f;\n#endif\n"},
                         {"inc/other.h", ""}});
  let_files_settle();
  EXPECT_TRUE(holds(project.build(target()), 1111.5F));
  for (const float value : {2222.5F, 3333.5F}) {
    project.write("inc/lib_config.h", "constexpr float value = " + std::to_string(value) + ";");
    EXPECT_TRUE(holds(project.build(target()), value));
    EXPECT_TRUE(project.build(target()).kernel("k").cached);
  }
}

TEST_P(AnyCompiler, ALibraryFindsWhatAMacroNames) {
  const Project project(keys() + R"("system_include_dirs": ["lib"], "include_dirs": ["inc"], )" + one_kernel,
                        {{"k.cu", "#define PLUGIN \"plugin.h\"\n#include <lib.h>" + writes_value},
                         {"lib/lib.h", "#include PLUGIN\n#define SITE <site.h>\n#if __has_include(SITE)\nconstexpr "
                                       "float value = base + 1000;\n#else\nconstexpr float value = base;\n#endif\n"},
                         {"inc/plugin.h", "constexpr float base = 1111.5f;"}});
  let_files_settle();
  EXPECT_TRUE(holds(project.build(target()), 1111.5F));
  EXPECT_TRUE(project.build(target()).kernel("k").cached);
  project.write("lib/site.h", "");
  EXPECT_TRUE(holds(project.build(target()), 2111.5F));
}

TEST_P(AnyCompiler, ALinkToALibraryThatIsPointedElsewhereIsAMiss) {
  const Project project(keys() + R"("system_include_dirs": ["current-release"], )" + one_kernel,
                        {{"k.cu", "#include <lib.h>" + writes_value},
                         {"v1/lib.h", "constexpr float value = 1111.5f;"},
                         {"v2/lib.h", "constexpr float value = 2222.5f;"}});
  std::filesystem::create_directory_symlink("v1", project / "current-release");
  let_files_settle();
  EXPECT_TRUE(holds(project.build(target()), 1111.5F));
  EXPECT_TRUE(project.build(target()).kernel("k").cached);
  std::filesystem::remove(project / "current-release");
  std::filesystem::create_directory_symlink("v2", project / "current-release");
  EXPECT_TRUE(holds(project.build(target()), 2222.5F));
}

TEST_P(AnyCompiler, ALibrarysVariableIsNeverDoubled) {
  const Project project(
      keys() +
          R"("system_include_dirs": ["lib"], "kernels": {"a": {"source": "k.cu"}, "b": {"source": "k.cu", "math": "fast"}})",
      {{"k.cu", "#include <lib.h>\n__global__ void a() { count(); }\n__global__ void b(int* o) { *o = total; }"},
       {"lib/lib.h", "__device__ int total;\n__device__ inline void count() { atomicAdd(&total, 1); }"}});
  EXPECT_THAT(project.fault(target()).what(), HasSubstr("total"));
}

TEST_F(Nvrtc, TheProgramsFoldersServeTheToolkitsIncludes) {
  const Project project(
      R"("include_dirs": ["inc"], )" + one_kernel,
      {{"k.cu", "#include <cuda.h>" + writes_value}, {"inc/stdlib.h", "constexpr float value = 1111.5f;"}});
  EXPECT_TRUE(holds(project.build(), 1111.5F));
}

} // namespace
} // namespace kiln::testing
