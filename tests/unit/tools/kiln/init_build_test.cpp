// What `kiln init` takes from a project's build: its commands, flags and links.

#include "tests/unit/tools/kiln/init_fixture.hpp"

namespace kiln::testing {
namespace {

TEST_F(Init, ABuildGivesItsSourcesTheirFlagsAndWhatTheyLink) {
  folder.write("my src/k.cu", "#include <helper.h>\n#include <lib.h>\nstatic_assert(sizeof(TEXT) == 4);\n__global__ "
                              "void k(float* o) { *o = helper(); }");
  folder.write("my src/unrelated.cu", "__global__ void other() {}");
  folder.write("my src/helper.cu", "__device__ float helper() { return 1; }");
  folder.write("inc/helper.h", "__device__ float helper();");
  folder.write("lib/lib.h", "");
  folder.write("build/includes.rsp", "-I../inc -isystem=../lib\n");
  const auto entry = [&](const std::string& file, const std::string& key, const json& command) {
    return json{{"directory", folder / "build"}, {"file", "../my src/" + file}, {key, command}};
  };
  const std::string line =
      R"(/usr/local/cuda/bin/nvcc --options-file includes.rsp "-DTEXT=\"a b\"" --generate-code=arch=compute_35,code=[sm_35] -x cu -c "../my src/k.cu")";
  folder.write(
      "build/compile_commands.json",
      json::array({entry("k.cu", "command", line), entry("unrelated.cu", "arguments", {"nvcc", "-c"}),
                   entry("helper.cu", "arguments", {"nvcc", "-c"}), entry("host.cpp", "command", "g++ -c host.cpp")})
          .dump());
  const json defaults = init({"--compile-commands", "build/compile_commands.json"});
  EXPECT_EQ(defaults.at("system_include_dirs"), json({"lib"}));
  EXPECT_EQ(without_block_keys(defaults).at("kernels"),
            json::parse(R"({"other": {"source": "my src/unrelated.cu", "threads": 1024, "backends": ["cuda"]},
    "k": {"source": "my src/k.cu", "threads": 1024, "backends": ["cuda"], 
          "link": [{"source": "my src/helper.cu", "options": {}}],
          "options": {"cuda": ["-Iinc", "-DTEXT=\"a b\""]}}})"));
  EXPECT_THAT(said, HasSubstr("no kernel in my src/helper.cu"));
}

TEST_F(Init, SourcesThatShareAnInlineVariableLinkEachOther) {
  folder.write("a.cu", "inline __device__ int total;\n__global__ void a(int n) { total = n; }");
  folder.write("b.cu", "inline __device__ int total;\n__global__ void b(int* o) { *o = total; }");
  const json kernels = init({"a.cu", "b.cu", "--target", "sm_90", "--", "-rdc=true"}).at("kernels");
  EXPECT_EQ(kernels.at("a").at("link"), json({"b.cu"}));
  EXPECT_EQ(kernels.at("b").at("link"), json({"a.cu"}));
}

TEST_F(Init, ReadsCommandsAsBuildsWriteThem) {
  const std::string body = "__global__ void k() {}";
  for (const char* name : {"cmake.cu", "meson.cu", "kokkos.cpp", "clang.cu"}) folder.write(name, body);
  folder.write("pre.h", "");
  const json kernels =
      init_quickly(
          commands(
              {{"cmake.cu",
                R"(nvcc -DA="a\$$Rev" -DB=$HOME*(`x`) -DC='x' -DD=1,E -Wp,-DF,-MD,x.d -Xptxas "-v -O2 -dlcm=ca" -c cmake.cu)"},
               {"cmake.cu", ""},
               {"cmake.cu", "cmake -E copy cmake.cu other.cu"},
               {"cmake.cu", "gcc -D__CUDA_ARCH__=900 -E -x c++ cmake.cu"},
               {"cmake.o", "nvcc -dlink cmake.o -o link.o"},
               {"host.cpp", "nvcc -arch=sm_90 -c host.cpp"},
               {"meson.cu", R"(: && ccache nvcc '-DA="a b"' -DB='"c"' -c meson.cu && echo -DC)"},
               {"kokkos.cpp", "c++ -DKOKKOS_DEPENDENCE -DA=x,y -arch=sm_90 -c kokkos.cpp"},
               {"clang.cu", "clang++ -x cuda -Xclang -include-pch -Xclang pre.pch -Xclang -include -Xclang pre.h "
                            "-Xarch_host -DHOST -Xarch_device -DDEVICE -ffp-contract=off -c clang.cu"}}))
          .at("kernels");
  std::map<std::string, std::vector<std::string>> options;
  for (const json& kernel : kernels) options[kernel.at("source")] = kernel.at("options").at("cuda");
  EXPECT_EQ(kernels.size(), 4);
  EXPECT_THAT(options["cmake.cu"], ElementsAre("-DA=a$Rev", "-DB=$HOME*(`x`)", "-DC='x'", "-DD=1", "-DE", "-DF",
                                               "-Xptxas=-O2", "-Xptxas=-dlcm=ca"));
  EXPECT_THAT(options["meson.cu"], ElementsAre("-DA=\"a b\"", "-DB=\"c\""));
  EXPECT_THAT(options["kokkos.cpp"], ElementsAre("-DKOKKOS_DEPENDENCE", "-DA=x,y"));
  EXPECT_THAT(options["clang.cu"], ElementsAre("-include pre.h", "-DDEVICE", "--fmad=false"));
  EXPECT_THAT(said, Not(HasSubstr("left out")));
}

TEST_F(Init, EachBuildOfAFileKeepsItsFlagsAndItsOwnHelper) {
  folder.write("k.cu", "__device__ int rows();\n__global__ void k(int* o) { *o = rows(); }");
  folder.write("rows.cu", "__device__ int rows() { return ROWS; }");
  const json kernels = init_quickly(commands({{"k.cu", "nvcc -dc -DTEST k.cu -o test/k.o"},
                                              {"k.cu", "nvcc -dc -DAPP k.cu -o app/k.o"},
                                              {"k.cu", "nvcc -dc -DAPP -Dapp_EXPORTS k.cu -o app/shared/k.o"},
                                              {"rows.cu", "nvcc -dc -DROWS=8 rows.cu -o app/rows.o"},
                                              {"rows.cu", "nvcc -dc -DROWS=2 rows.cu -o test/rows.o"}}))
                           .at("kernels");
  EXPECT_EQ(kernels.size(), 2); // The third has the second's code.
  EXPECT_EQ(kernels.at("k").at("link"), json::parse(R"([{"source": "rows.cu", "options": {"cuda": ["-DROWS=2"]}}])"));
  EXPECT_EQ(kernels.at("k_2").at("link").at(0).at("options").at("cuda"), json({"-DROWS=8"}));
  EXPECT_THAT(said, HasSubstr("k (test/k.o); k_2 (app/k.o)"));

  folder.write("other.cu", "__device__ int rows() { return 1; }");
  const Ran unclear = kiln({"init", "k.cu", "rows.cu", "other.cu", "--target", "sm_90", "--", "-DROWS=2"},
                           {{"KILN_NVCC", "/nonexistent"}});
  EXPECT_EQ(unclear.code, 2);
  EXPECT_THAT(unclear.err, HasSubstr("both rows.cu and other.cu define"));
}

TEST_F(Init, LinksWhatItsKernelsReachWithOneCompileOfEachSourceToFindIt) {
  constexpr int length = 6;
  std::vector<std::string> arguments{"k.cu", "unused.cu", "--cache", "cache"};
  json chain;
  folder.write("k.cu", "__device__ int f0();\n__global__ void k(int* o) { *o = f0(); }");
  folder.write("unused.cu", "__device__ int unused() { return 1; }");
  for (int at = 0; at < length; ++at) {
    const std::string next = at + 1 < length ? "f" + std::to_string(at + 1) : "last";
    chain.push_back(arguments.emplace_back("f" + std::to_string(at) + ".cu"));
    // Only a compiler can tell which name this defines.
    folder.write(arguments.back(), fmt::format(R"(#define DEFINE(n) __device__ int f##n()
__device__ int unused();
__device__ int spare{0}() {{ return unused(); }}
__device__ int {1}(){2}
DEFINE({0}) {{ return {1}() + 1; }})",
                                               at, next, next == "last" ? " { return 0; }" : ";"));
  }
  EXPECT_EQ(init_quickly(arguments).at("link"), chain);
  // Each source gives its kernels and its symbols, and each that is linked an object for the trial and for the build.
  const auto is_entry = [](const std::filesystem::path& file) { return file.extension() == ".kiln-entry"; };
  EXPECT_THAT(std::ranges::count_if(std::filesystem::directory_iterator(folder / "cache"), is_entry),
              AllOf(::testing::Gt(length), ::testing::Le(4 * (length + 2))));
}

TEST_F(Init, LinksAStrongDefinitionAndNotAWeakOne) {
  KILN_NEEDS_COMPILER(Backend::hip);
  folder.write("k.cu", "__device__ int f();\n__global__ void k(int* o) { *o = f(); }");
  folder.write("weak.cu", "__attribute__((weak)) __device__ int f() { return 1; }");
  folder.write("strong.cu", "__device__ int f() { return 2; }");
  EXPECT_EQ(init({"k.cu", "weak.cu", "strong.cu", "--target", "gfx90a"}).at("link"), json{"strong.cu"});
}

TEST_F(Init, ALibraryThatCouldHideAnotherStaysWithItsSource) {
  folder.write("one/lib.h", "#define VERSION 1");
  folder.write("two/lib.h", "#define VERSION 2");
  folder.write("a.cu", "#include <lib.h>\nstatic_assert(VERSION == 1);\n__global__ void a() {}");
  folder.write("b.cu", "#include <lib.h>\nstatic_assert(VERSION == 2);\n__global__ void b() {}");
  const json defaults =
      init_quickly(commands({{"a.cu", "nvcc -isystem one -c a.cu"}, {"b.cu", "nvcc -isystem two -c b.cu"}}));
  EXPECT_EQ(defaults.at("kernels").at("b").at("options").at("cuda"), json({"-isystem two"}));
}

TEST_F(Init, LooksBehindALauncherAndFollowsItsVariables) {
  folder.write("k.cu", "__global__ void k(int* o) { *o = N; }");
  EXPECT_EQ(
      init_quickly(commands({{"k.cu", R"(cmake -E env A=1 "NVCC_APPEND_FLAGS=-DN=7 -DM" /ci/on=gpu/nvcc -c k.cu)"}}))
          .at("options")
          .at("cuda"),
      json({"-DN=7", "-DM"}));
}

TEST_F(Init, NamesAFlagThatItLeavesOutIfTheSourceTestsItsMacro) {
  folder.write("k.cu", "#ifdef __AVX2__\n#endif\n__global__ void k() {}");
  (void)init_quickly({"k.cu", "--", "-O3", "-Xcompiler", "-march=haswell"});
  EXPECT_THAT(said, AllOf(HasSubstr("__AVX2__, but '-march=haswell' is left out"), Not(HasSubstr("-O3"))));
}

TEST_F(Init, KeepsEachArchitecturesBoundAndFixesAMacroThatGivesOne) {
  folder.write("k.cu", R"(#ifndef BLOCK
#define BLOCK 64
#endif
__global__ void __launch_bounds__(BLOCK) own() {}
__global__ void __launch_bounds__(__CUDA_ARCH__ >= 900 ? 1024 : 128) k() {}
#if __CUDA_ARCH__ < 900
__global__ void old() {}
#endif)");
  const json defaults = init_quickly({"k.cu", "--target", "sm_80"});
  EXPECT_EQ(defaults.at("kernels").at("k").at("threads"), 1024);
  EXPECT_EQ(defaults.at("targets"), json::parse(R"({"sm_80": {"k.threads": 128}})"));
  EXPECT_EQ(defaults.at("constants").at("BLOCK").at("fixed"), true);
  EXPECT_THAT(said, HasSubstr("'old()' is left out"));
}

TEST_F(Init, RefusesCompileCommandsPastItsLimits) {
  const auto entry = [](const std::string& rest) { return R"([{"directory": ".", "file": "k.cu", )" + rest + "}]"; };
  std::string words;
  for (int count = 0; count <= 1'000'000; ++count) words += " x";
  folder.write("self.rsp", "@self.rsp");
  const std::vector<std::pair<std::string, std::string>> faults{
      {entry(R"("arguments": )" + std::string(100'000, '[') + std::string(100'000, ']')), "limit of 64"},
      {entry(R"("command": "nvcc)" + words + '"'), "limit of 1000000 words"},
      {entry(R"("command": "nvcc -c k.cu \"-DA")"), "never closed"},
      {entry(R"("command": "nvcc @self.rsp")"), "more than 8 deep"},
      {"[1]", "no list of commands"},
      {"", "limit of 256 MiB"}};
  for (const auto& [text, why] : faults) {
    folder.write("commands.json", text);
    if (text.empty()) std::filesystem::resize_file(folder / "commands.json", std::size_t{3} << 30U);
    const Ran ran = kiln({"init", "--compile-commands", "commands.json"});
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, AllOf(HasSubstr("commands.json"), HasSubstr(why)));
  }
}

} // namespace
} // namespace kiln::testing
