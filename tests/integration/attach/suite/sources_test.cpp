// What `kiln compile` puts into an application, and what the commands make of it. Nothing here runs one.
#include "tests/integration/attach/suite/project.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

constexpr std::string_view two_constants = R"({"name": "app", "constants": {"tile": {"default": 16, "values": [16, 32]},
                                               "cut": 0.25, "on": true}})";

class HeldSources : public ::testing::Test {
protected:
  void SetUp() override {
    KILN_SKIP_IF(why_no(nvcc_));
    project_.write("app.json", two_constants);
  }

  /// Of a file that starts with the wrapper.
  [[nodiscard]] std::string object_of(const std::string& name, const std::string& text, const Words& flags = {}) const {
    project_.write(name, "#include <app/params.hpp>\nusing namespace app::params;\n" + text);
    return project_.compile(name.ends_with(".cu") ? nvcc_ : host_, name, flags);
  }
  void link(const Words& objects) const {
    const Ran ran =
        project_.launch("g++", objects + Words{"-shared", "-s", "-Wl,--gc-sections", "-o", project_ / "app"});
    EXPECT_EQ(ran.code, 0) << ran.err;
  }
  [[nodiscard]] Ran build(const std::string& values, const Variables& variables = {}) const {
    return project_.with(values, {"kiln", "build", "app", "--config", "site.json", "--json"}, variables);
  }
  [[nodiscard]] int shared_bytes(const std::string& values) const {
    const Ran ran = build(values);
    EXPECT_EQ(ran.code, 0) << ran.err;
    return ran.code != 0 ? -1 : nlohmann::json::parse(ran.out)["targets"][0]["kernels"][0]["shared_bytes"].get<int>();
  }
  [[nodiscard]] static std::string kernel(const std::string& name, const std::string& floats) {
    return fmt::format("__global__ void {}(float* x) {{ __shared__ float s[{}]; s[threadIdx.x] = *x; __syncthreads(); "
                       "*x = s[blockIdx.x]; }}\n",
                       name, floats);
  }

  Project project_;
  std::string nvcc_ = newest_nvcc();
  std::string host_ = "g++";
};

TEST_F(HeldSources, OnlyTheSourcesThatReadAConstantAreCompiledAgain) {
  link({object_of("a.cu", kernel("a", "tile")), object_of("b.cu", "// tile\n" + kernel("b", "int(8 * cut)")),
        object_of("c.cpp", "int c() { return app::value(\"tile\"); }")});
  project_.remove_sources();
  const auto compiled = [&](const std::string& values) {
    const Ran ran = build(values);
    return std::pair(times_in(ran.out, "a.cu reads tile"), times_in(ran.out, " reads "));
  };
  EXPECT_EQ(compiled(R"("tile": 32)"), std::pair(1UL, 1UL));
  EXPECT_EQ(compiled(R"("tile": 32, "cut": 1)"), std::pair(0UL, 1UL));
  EXPECT_EQ(shared_bytes(R"("tile": 32)"), 128);
  EXPECT_THAT(project_.with("", {"kiln", "explain", "app", "--set", "tile=32"}).out, HasSubstr("32    --set"));
  EXPECT_EQ(project_.with("", {"kiln", "init", "app"}).out, two_constants);

  const Ran swept = project_.with("", {"kiln", "selftest", "app", "--sweep"});
  EXPECT_EQ(swept.code, 0) << swept.out << swept.err;
}

TEST_F(HeldSources, TheCompilerDecidesWhetherHostCodeUsesAValue) {
  const std::string device = object_of("a.cu", kernel("a", "4"));
  // The use is on the last line of each.
  const std::vector<std::string> uses{"int f(int n) { return n / tile; }",
                                      "constexpr int wide = 2 * tile;\nint g();\nint f() { return g() + wide; }",
                                      "#define WIDE (2 * tile)\nint f() { return WIDE; }",
                                      "struct S { char a[tile]; };\nint f() { return sizeof(S); }",
                                      "template <int> int g();\nint f() { return g<tile>(); }",
                                      "constexpr int unused = tile;\nint table[] = {tile, 1};",
                                      "int g();\nint f() { return tile > 20 ? g() : 0; }",
                                      "float f(float x) { return x * cut; }"};
  for (const auto& [compiler, level] :
       {std::pair("g++", "-O0"), std::pair("g++", "-O2"), std::pair("clang++-19", "-O2")}) {
    host_ = compiler;
    if (find_program(host_).empty()) continue;
    for (const std::string& use : uses) {
      link({device, object_of("host.cpp", use, {level, "-flto"})});
      const Ran ran = build(R"("tile": 32, "cut": 0.5)");
      const char* key = has(use, "cut") ? "cut" : "tile";
      EXPECT_EQ(ran.code, 2) << compiler << level << use;
      EXPECT_THAT(ran.err,
                  AllOf(HasSubstr(fmt::format("host.cpp:{}: error: host code uses the compile-time value of {}",
                                              3 + times_in(use, "\n"), key)),
                        HasSubstr("\"fixed\""), HasSubstr(fmt::format("app::value(\"{}\")", key))))
          << compiler << level << use;
    }
    link({device, object_of("host.cpp",
                            "constexpr int wide = 2 * tile;\nstatic_assert(wide > 0, \"\");\n"
                            "inline int never() { return wide; }\nconst char* f() { return __FILE__ __TIME__; }",
                            {level})});
    EXPECT_EQ(build(R"("tile": 32)").err, "") << compiler << level;
  }
}

TEST_F(HeldSources, HostCodeBesideKernelsIsJudgedAloneAndTheSweepFindsIt) {
  link({object_of("a.cu", kernel("a", "tile") + "void go(int n) {\n  a<<<n / tile, 1>>>(nullptr);\n}", {"-O3"})});
  const Ran swept = project_.with("", {"kiln", "selftest", "app", "--sweep"});
  EXPECT_EQ(swept.code, 1);
  EXPECT_THAT(swept.out,
              AllOf(HasSubstr("a.cu:5"), HasSubstr("with tile=32: host code uses the compile-time value of tile")));
}

TEST_F(HeldSources, WhatNoHostCodeCanRunDoesNotCount) {
  const std::string text = "__device__ float at(float (*rows)[tile], int i) { return rows[i][1]; }\n"
                           "static __host__ __device__ float scaled(float x) { return x * cut; }\n"
                           "__global__ void b(float* x) { *x = scaled(*x); }\nconst char* name() { return \"b\"; }\n" +
                           kernel("a", "tile");
  for (const Words& flags : {Words{"-g"}, Words{"-O3", "-Xcompiler", "-fsanitize=address,--coverage"}}) {
    link({object_of("a.cu", text, flags)});
    EXPECT_EQ(shared_bytes(R"("tile": 32, "cut": 0.3)"), 128);
  }
  link({object_of("a.cu", text + "#include <cstdlib>\nvoid check(int n) { if (n % tile) exit(1); }")});
  EXPECT_THAT(build(R"("tile": 32)").err, HasSubstr("a.cu:9: error: host code uses"));
}

TEST_F(HeldSources, HostCodeIsJudgedAsItWasBuilt) {
  const std::string device = object_of("a.cu", kernel("a", "4"));
  for (const auto& [use, flag] :
       {std::pair("void f(int n) { float* p = new float[tile]; p[n] = 0; delete[] p; }", "-O0"),
        std::pair("#ifndef __OPTIMIZE__\nint f() { return tile; }\n#endif", "-O0"),
        std::pair("#ifdef __SANITIZE_ADDRESS__\nint f() { return tile; }\n#endif", "-fsanitize=address")}) {
    link({device, object_of("host.cpp", use, {flag})});
    EXPECT_THAT(build(R"("tile": 32)").err, HasSubstr("host code uses")) << use;
  }
  KILN_SKIP_IF(find_program("clang++-19").empty() || nvcc_ != "nvcc13" ? "needs nvcc 13 and clang++-19" : "");
  link({object_of("a.cu",
                  kernel("a", "4") + R"(struct Twice { __device__ int operator()(int v) const { return 2 * v; } };
    #pragma nv_exec_check_disable
    template <class F> __host__ __device__ int apply(F f, int v) { return f(v); }
    int go(int n) { return n > 5 ? apply(Twice(), 1) : tile; })",
                  {"-O2", "-ccbin", "clang++-19"})});
  EXPECT_THAT(build(R"("tile": 32)").err, HasSubstr("host code uses"));
}

TEST_F(HeldSources, SourcesWithTheSameCodeAreToldApart) {
  project_.write("app.json", R"({"name": "app", "constants": {"first": 16, "second": 16}})");
  for (const std::string& compiler : {nvcc_, std::string("hipcc")}) {
    KILN_SKIP_IF(why_no(compiler));
    project_.write("k.cu", "#include \"api.cuh\"\n#include <app/params.hpp>\nstatic " +
                               kernel("k", "app::params::WHICH") +
                               "__attribute__((used)) static void* keep = (void*)k;");
    Words objects;
    for (const std::string which : {"first", "second"}) {
      const std::string target = compiler == "hipcc" ? "--offload-arch=gfx90a" : "-Xcompiler=-fPIC";
      const Words own = compiler == "hipcc" ? Words{target, "-fPIC"} : Words{target};
      EXPECT_EQ(
          project_
              .launch(compiler, own + Words{"-DWHICH=" + which, "-c", "k.cu", "-o", objects.emplace_back(which + ".o")})
              .code,
          0);
    }
    link(objects);
    const std::string built = build(R"("first": 32)").out;
    EXPECT_EQ(times_in(built, "\"shared_bytes\": 128"), 1) << compiler;
    EXPECT_EQ(times_in(built, "\"shared_bytes\": 64"), 1) << compiler;
  }
}

TEST_F(HeldSources, HipsManagedVariablesAndFlagsFromTheEnvironmentCount) {
  KILN_SKIP_IF(why_no("hipcc"));
  project_.write("a.hip",
                 "#include \"api.cuh\"\n#include <app/params.hpp>\n__managed__ float limit = app::params::cut;\n" +
                     kernel("a", "MORE * app::params::tile"));
  {
    const ScopedVariable more("HIPCC_COMPILE_FLAGS_APPEND", "-DMORE=2");
    link({project_.compile("hipcc", "a.hip")});
  }
  EXPECT_EQ(shared_bytes(R"("tile": 32)"), 256);
  EXPECT_THAT(build(R"("cut": 1)").err, HasSubstr("host code uses the compile-time value of cut"));
}

TEST_F(HeldSources, EachWayToNameAnOutputOrARuleIsFollowed) {
  project_.write("a.cpp", "#include <app/params.hpp>\nint main() { return app::params::tile; }");
  for (const Words& words :
       {Words{"-c", "-oa.o", "-MMD", "-MFa.d"}, Words{"-c", "--output=a.o", "-Wp,-MD,a.d,-MP", "-Wp,-MT,a"},
        Words{"-MM", "-o", "a.d"}, Words{"-MD", "-shared", "-fPIC", "-o", "a.o"}}) {
    for (const char* made : {"src/a.o", "src/a.d"}) std::filesystem::remove(project_ / made);
    EXPECT_EQ(project_.launch("g++", Words{"a.cpp"} + words).err, "");
    EXPECT_THAT(read_file(project_ / "src/a.d").value_or(""),
                AllOf(HasSubstr("src/app.json"), Not(HasSubstr(".kiln"))));
    EXPECT_EQ(has(read_file(project_ / "src/a.o").value_or(""), "KILNREC1"), words.front() != "-MM");
  }
  EXPECT_EQ(
      run({"kiln", "compile", "app.json", "--", "env", "CCACHE_DIR=x", "g++", "-c", "a.cpp"}, {}, project_ / "src").err,
      "");
  EXPECT_THAT(project_.launch(nvcc_, {"-MM", "a.cpp"}).out, HasSubstr("src/app.json"));
  EXPECT_THAT(project_.launch("g++", {"a.cpp", "-o", "./a.cpp"}).err, HasSubstr("would replace the source"));

  project_.write("wrapper", "#!/bin/sh\nexec g++ $SITE_FLAGS \"$@\"\n");
  std::filesystem::permissions(project_ / "src/wrapper", std::filesystem::perms::owner_all);
  EXPECT_THAT(run({"kiln", "compile", "app.json", "--", "./wrapper", "-c", "a.cpp"}, {{"SITE_FLAGS", "-ffast-math"}},
                  project_ / "src")
                  .err,
              HasSubstr("the environment gives its compiler -ffast-math"));
}

TEST_F(HeldSources, APrecompiledHeaderGivesNoOldDefault) {
  project_.write("all.h", "#include <app/params.hpp>");
  project_.write("a.cpp", "#include \"all.h\"\nstatic_assert(app::params::cut == 0.5, \"\");");
  EXPECT_EQ(project_.launch("g++", {"-x", "c++-header", "-c", "all.h", "-o", "all.h.gch"}).err, "");
  project_.write("app.json", replace_all(std::string(two_constants), "0.25", "0.5"));
  EXPECT_EQ(project_.launch("g++", {"-c", "a.cpp"}).err, "");
}

TEST_F(HeldSources, AModuleHasToKeepWhatTheApplicationRegisters) {
  link({object_of("a.cu", "__device__ int table[tile];\nstruct S { char bytes[int(16 * cut)]; };\n"
                          "static __global__ void take(S) {}\ntemplate <bool> __global__ void pick() {}\n"
                          "template __global__ void pick<on>();\nvoid* keep() { return (void*)take; }")});
  for (const auto& [values, message] : std::map<std::string, std::string>{
           {R"("tile": 32)",
            "with tile = 32, the device code gives the variable table 128 bytes, where the application has 64"},
           {R"("cut": 1)", "gives the parameters of take(S) 16 bytes, where the application has 4"},
           {R"("on": false)", "with on = false, the device code lacks the kernel void pick<true>()"}}) {
    const Ran ran = build(values);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
  link({object_of("a.cu", "__managed__ int table[tile];\n" + kernel("a", "4"))});
  EXPECT_THAT(build(R"("tile": 32)").err,
              HasSubstr("gives the variable table 128 bytes, where the application has 64"));
}

TEST_F(HeldSources, HeadersAreThoseOfTheBuildHoweverTheyWereNamed) {
  project_.write("app.json",
                 R"({"name": "app", "defines": true, "constants": {"TILE_X": 16, "MODE": 0, "UNROLL": 1}})");
  project_.write("in c/first.h", "#pragma once\nconstexpr int first = 1;");
  project_.write("other.h", "constexpr int second = 2;");
  project_.write("late/chosen.h", "#define CHOSEN 100");
  std::filesystem::create_directory_symlink("in c", project_ / "src/linked");
  project_.write("flags.txt", "-I\"" + project_ / "src/in c" + "\" -Ilate");
  project_.write("a.cu", "#include <first.h>\n#include \"linked/first.h\"\n#include \"" + project_ / "src/other.h" +
                             "\"\n#if MODE\n#include <chosen.h>\n#else\n#define CHOSEN 0\n#endif\n"
                             "#ifndef MODE\n#define MODE 7\n#endif\n#define OF(axis) TILE_##axis\n" +
                             kernel("a", "OF(X) + first + second + CHOSEN + MORE") +
                             "__global__ void b(int* x, int n) { _Pragma(\"unroll UNROLL\") while (n--) x[n] = n; }");
  link(
      {project_.compile(nvcc_, "a.cu", {"--options-file", "flags.txt", "-DMORE=1", "-MD", "-MF", "a.d", "-lineinfo"})});
  EXPECT_THAT(read_file(project_ / "src/a.d").value(), AllOf(HasSubstr("src/app.json"), Not(HasSubstr(".kiln"))));
  for (const char* name : {"in c/first.h", "other.h", "late/chosen.h", "a.cu"}) project_.write(name, "#error edited");
  EXPECT_EQ(shared_bytes(R"("TILE_X": 32)"), 4 * 36);
  EXPECT_EQ(shared_bytes(R"("MODE": 1)"), 4 * 120);
  EXPECT_THAT(build(R"("UNROLL": 4)").out, HasSubstr("a.cu reads UNROLL"));
}

TEST_F(HeldSources, ALinkedModuleAndCubKeepTheirNames) {
  project_.write(
      "b.cu",
      "#include <app/params.hpp>\n__device__ float* room() { __shared__ float s[app::params::tile]; return s; }");
  project_.write("a.cu", "#include <cub/version.cuh>\n#include <cub/util_namespace.cuh>\n#include <app/params.hpp>\n"
                         "CUB_NAMESPACE_BEGIN\nstruct Tag {};\nCUB_NAMESPACE_END\n__device__ float* room();\n"
                         "static __global__ void a(cub::Tag, int at) { room()[at] = app::params::cut; }\n"
                         "int main() { a<<<1, 1>>>({}, 0); }");
  const Ran built =
      project_.launch(nvcc_, {"-rdc=true", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90",
                              "-shared", "-Xcompiler=-fPIC", "a.cu", "b.cu", "-o", project_ / "app"});
  ASSERT_EQ(built.code, 0) << built.err;
  EXPECT_EQ(shared_bytes(R"("tile": 32, "cut": 1)"), 128);
}

TEST_F(HeldSources, AnotherCompilerThanTheBuildsServes) {
  KILN_SKIP_IF(why_no("nvcc12"));
  const std::string other = std::exchange(nvcc_, "nvcc12");
  link({object_of("a.cu", kernel("a", "tile") + "void go() { a<<<1, 1>>>(nullptr); }")});
  const Ran ran = build(R"("tile": 32)", {{"KILN_NVCC", path_of(other)}});
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("\"shared_bytes\": 128"));
}

TEST_F(HeldSources, TheBuildFailsWhereADefaultWouldBeStaleOrIgnored) {
  const auto refusal = [&](const std::string& defaults, const std::string& name, const std::string& text,
                           const Words& flags = {}) {
    project_.write("app.json", R"({"name": "app", )" + defaults + "}");
    project_.write(name, text);
    const Ran ran = project_.launch(name.ends_with(".cu") ? nvcc_ : "g++", Words{"-c", name, "-o", "out.o"} + flags);
    EXPECT_EQ(ran.code, 2) << ran.err;
    EXPECT_FALSE(std::filesystem::exists(project_ / "src/out.o"));
    return ran.err;
  };
  const std::string by_target = R"("constants": {"tile": 16}, "targets": {"hopper": {"tile": 32}})";
  const std::string host_use = "#include <app/params.hpp>\nint f() { return app::params::tile; }";
  EXPECT_THAT(refusal(by_target, "a.cu", host_use,
                      {"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"}),
              HasSubstr("a.cu:2: error: host code uses the compile-time value of tile, whose default differs between "
                        "sm_80 and sm_90"));
  EXPECT_THAT(refusal(by_target, "a.cpp", host_use), HasSubstr("name its targets with --target"));
  EXPECT_EQ(project_.launch("g++", {"-c", "a.cpp"}, {"--target", "ampere"}).code, 0);
  project_.write("k.cu", "__global__ void k() {}");
  EXPECT_THAT(project_.launch("g++", {"-shared", "a.o", project_.compile(nvcc_, "k.cu")}).err,
              HasSubstr("kiln_an_object_lacks_the_defaults_of_sm_90"));
  EXPECT_EQ(project_.launch(nvcc_, {"-arch=sm_90", "-c", "a.cpp"}).err, "");
  EXPECT_THAT(project_.launch(nvcc_, {"-c", "a.cpp"}).err, HasSubstr("name its targets with --target"));
  EXPECT_EQ(project_.launch(nvcc_, {"-arch=sm_90", "-dlto", "-dc", "k.cu"}).err, "");

  const std::string macros = R"("defines": true, "constants": {"TILE": 16, "FAST": true})";
  EXPECT_THAT(refusal(macros, "a.cpp", "\n#define TILE 16\n"),
              HasSubstr("a.cpp:2: error: TILE is a constant of the defaults file"));
  EXPECT_THAT(refusal(macros, "a.cpp", "", {"-DTILE=16"}), HasSubstr("a flag would hide an override"));
  EXPECT_THAT(refusal(macros, "a.cpp", "#ifdef FAST\n#endif"), HasSubstr("write #if FAST"));
  EXPECT_THAT(refusal(macros, "a.cpp", "int x = TILE;", {"-S"}), HasSubstr("an override can only reach an object"));
  EXPECT_THAT(refusal(R"("kernels": {"k": {"min_blocks": 2}})", "a.cu", "__global__ void k() {}"),
              HasSubstr("declare it with KILN_BOUNDS(app::params::k)"));
  EXPECT_THAT(refusal(R"("constants": {"n": 1}, "targets": {"device:H100": {"n": 2}})", "a.cpp", ""),
              HasSubstr("move those values to an override file"));
  EXPECT_THAT(refusal(R"("constants": {"n": 1}, "asserts": ["n > 1"])", "a.cpp", ""), HasSubstr("n > 1"));
}

TEST_F(HeldSources, ALinkNeedsTheHooksAndOneDefaultsFile) {
  const std::string first = object_of("a.cpp", "int a() { return 1; }");
  EXPECT_THAT(run({"g++", "-shared", first, "-o", project_ / "app"}).err, HasSubstr("kiln_attach_hooks"));
  project_.write("app.json", replace_all(std::string(two_constants), "0.25", "0.5"));
  EXPECT_THAT(project_.launch("g++", {"-shared", first, object_of("b.cpp", "")}).err,
              HasSubstr("kiln_objects_have_different_defaults"));
}

TEST_F(HeldSources, DamagedSourcesAreRefused) {
  link({object_of("a.cu", kernel("a", "tile"))});
  const std::string whole = read_file(project_ / "app").value();
  for (const std::size_t offset : {7, 10, 60}) {
    std::string damaged = whole;
    damaged.at(damaged.find("KILNREC1") + offset) ^= 1;
    project_.write("../app", damaged);
    const Ran ran = build(R"("tile": 32)");
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, HasSubstr("damaged"));
  }
}

} // namespace
} // namespace kiln::testing
