#include "tests/unit/rtc/with_compiler.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

using nlohmann::json;

class Init : public ::testing::Test {
protected:
  void SetUp() override {
    for (const Backend backend : {Backend::cuda, Backend::hip}) {
      KILN_NEEDS_COMPILER(backend);
      KILN_NEEDS_FULL_COMPILER(backend);
    }
  }

  Ran kiln(std::vector<std::string> arguments, const std::map<std::string, std::string>& variables = {}) const {
    arguments.insert(arguments.begin(), "kiln");
    return run(arguments, variables, folder.path());
  }

  /// What it prints, which has to pass the self-test as it is.
  json init(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "init");
    const Ran ran = kiln(arguments);
    said = ran.err;
    EXPECT_EQ(ran.code, 0) << ran.err;
    folder.write("p.json", ran.out);
    const Ran tested = kiln({"selftest", "p.json"});
    EXPECT_EQ(tested.code, 0) << ran.out << tested.out << tested.err;
    return json::parse(ran.out);
  }

  Scratch folder;
  std::string said;
};

TEST_F(Init, PlainKernelsKeepTheRunTimeCompilerAndEveryBackEnd) {
  folder.write("src/fit.cu", R"(#include "fit.h"
extern "C" __global__ void plain(int*) {}
namespace fit { __global__ void __launch_bounds__(BLOCK * 2) bounded(int*) {} }
__global__ void twice(float*) {}
__global__ void twice(double*) {}
#if 0
__global__ void dead() {}
#endif
)");
  folder.write(
      "inc/fit.h",
      "template <class T, int N> __global__ void step(T*) {}\ntemplate __global__ void step<float, 4>(float*);\n");
  const json defaults = init({"src/fit.cu", "--", "-Iinc", "-D", "BLOCK=64", "-O3", "-c", "-o", "fit.o", "-fodd"});
  EXPECT_EQ(defaults, json::parse(R"json({"format": 1, "name": "fit_kernels", "defines": true, "include_dirs": ["inc"],
    "options": {"cuda": ["-DBLOCK=64"], "hip": ["-DBLOCK=64"], "cpu": ["-DBLOCK=64"]},
    "kernels": {"plain": {"source": "src/fit.cu", "threads": 256},
                "bounded": {"source": "src/fit.cu", "entry": "fit::bounded", "threads": 128},
                "twice_float": {"source": "src/fit.cu", "entry": "twice(float*)", "threads": 256},
                "twice_double": {"source": "src/fit.cu", "entry": "twice(double*)", "threads": 256},
                "step_float_4": {"source": "src/fit.cu", "entry": "step<float, 4>", "threads": 256}},
    "selftest": {"targets": ["sm_90", "gfx90a"]}})json"));
  EXPECT_THAT(said, AllOf(HasSubstr("-fodd"), HasSubstr("no launch bounds")));
}

TEST_F(Init, AnApplicationGetsNvccAndTheKernelsThatItsHostCodeLaunches) {
  folder.write("app.cu", R"(#include <cub/block/block_scan.cuh>
#include <cub/util_device.cuh>
#include <iostream>
namespace { template <class T> __global__ void __launch_bounds__(128, 4) scale(T*) {} }
static __global__ void threads(int*) {}
void threads(int) {}
template <class F> __global__ void apply(F f) { f(); }
int main() {
  int concept = 0;
  cub::PtxVersion(concept);
  scale<<<1, 1>>>(static_cast<unsigned*>(nullptr));
  threads<<<1, 1>>>(nullptr);
  apply<<<1, 1>>>([] __device__ {});
})");
  const json defaults = init({"app.cu", "--name", "app", "--target", "sm_80"});
  EXPECT_EQ(defaults.at("compiler"), "full");
  EXPECT_EQ(defaults.at("options").at("cuda"), json({"-std=c++17", "--extended-lambda"}));
  EXPECT_EQ(defaults.at("kernels"), json::parse(R"json({
    "scale_unsigned_int": {"source": "app.cu", "entry": "scale<unsigned int>", "threads": 128, "min_blocks": 4, "backends": ["cuda"]},
    "threads_int": {"source": "app.cu", "entry": "threads(int*)", "threads": 256, "backends": ["cuda"]}})json"));
  EXPECT_THAT(said, AllOf(HasSubstr("apply<"), HasSubstr("left out")));
}

TEST_F(Init, AHipApplicationGetsHipcc) {
  folder.write("app.cpp", R"(#include <hip/hip_runtime.h>
#include <vector>
template <int N> __global__ void __launch_bounds__(N, 2) k(float*) {}
int main() { hipLaunchKernelGGL(k<192>, 1, 1, 0, nullptr, nullptr); return hipDeviceSynchronize(); })");
  const json defaults = init({"app.cpp", "--", "--offload-arch=gfx906"});
  EXPECT_EQ(defaults.at("compiler"), "full");
  EXPECT_EQ(defaults.at("selftest").at("targets"), json({"gfx906"}));
  EXPECT_EQ(
      defaults.at("kernels"),
      json::parse(
          R"({"k_192": {"source": "app.cpp", "entry": "k<192>", "threads": 192, "waves_per_simd": 2, "backends": ["hip"]}})"));
}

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
  EXPECT_EQ(defaults.at("kernels"),
            json::parse(R"({"other": {"source": "my src/unrelated.cu", "threads": 256, "backends": ["cuda"]},
    "k": {"source": "my src/k.cu", "threads": 256, "backends": ["cuda"], "link": ["my src/helper.cu"],
          "options": {"cuda": ["-Iinc", "-DTEXT=\"a b\""]}}})"));
  EXPECT_THAT(said, HasSubstr("no kernel in my src/helper.cu"));
}

TEST_F(Init, NamesWhatASymbolDoesNotSpellAndTellsAHostsLaunch) {
  folder.write("k.cu", R"(#include <sizes.h>
static_assert(A == 1 && B == 2);
namespace outer::inner { extern "C" __global__ void plain() {} }
__device__ int twice(int x) { return 2 * x; }
template <int (*F)(int)> __global__ void apply(int* o) { *o = F(*o); }
template __global__ void apply<twice>(int*);
void launch() { outer::inner::plain<<<1, 1>>>(); })");
  folder.write("inc/sizes.h", "");
  const json defaults = init({"k.cu", "--", "-arch=sm_90", "-DA=1,B=2", "-Xcompiler", "-Wall,-Iinc"});
  EXPECT_EQ(defaults.at("compiler"), "full");
  EXPECT_FALSE(defaults.contains("link"));
  EXPECT_EQ(defaults.at("kernels").at("plain").at("entry"), "outer::inner::plain");
  EXPECT_EQ(defaults.at("kernels").at("apply_twice").at("entry"), "apply<&twice>");
}

TEST_F(Init, SourcesThatShareAnInlineVariableLinkEachOther) {
  folder.write("a.cu", "inline __device__ int total;\n__global__ void a(int n) { total = n; }");
  folder.write("b.cu", "inline __device__ int total;\n__global__ void b(int* o) { *o = total; }");
  const json kernels = init({"a.cu", "b.cu", "--target", "sm_90", "--", "-rdc=true"}).at("kernels");
  EXPECT_EQ(kernels.at("a").at("link"), json({"b.cu"}));
  EXPECT_EQ(kernels.at("b").at("link"), json({"a.cu"}));
}

TEST_F(Init, SaysWhatIsWrongAndKeepsTheSourcesThatBuild) {
  folder.write("good.cu", "__global__ void good() {}");
  folder.write("bad.cu", "#include <iostream>\n__global__ void bad() { missing(); }");
  folder.write("host.cu", "#include <iostream>\n__global__ void k() {}");
  folder.write("none.cu", "template <int N> __global__ void k() {}");
  folder.write("odd.json", R"([{"file": 3}])");
  const Ran partly = kiln({"init", "good.cu", "bad.cu", "--target", "sm_90"});
  EXPECT_EQ(partly.code, 1);
  EXPECT_THAT(partly.err, AllOf(HasSubstr("bad.cu:2"), HasSubstr("missing"), Not(HasSubstr("marker"))));
  EXPECT_TRUE(json::parse(partly.out).at("kernels").contains("good"));

  const std::vector<std::tuple<std::vector<std::string>, int, std::string>> faults{
      {{"init"}, 2, "name the sources"},
      {{"init", "absent.cu"}, 2, "absent.cu"},
      {{"init", "good.cu", "--", "-I"}, 2, "lacks its value"},
      {{"init", "good.cu", "--name", "a b"}, 2, "cannot name"},
      {{"init", "good.cu", "--target", "cpu"}, 2, "cpu"},
      {{"init", "--compile-commands", "odd.json"}, 2, "odd.json"},
      {{"init", "none.cu", "--target", "sm_90"}, 1, "no kernel"},
      {{"init", "host.cu", "--target", "sm_90"}, 3, "KILN_NVCC"}};
  for (const auto& [arguments, code, words] : faults) {
    const Ran ran = kiln(arguments, {{"KILN_NVCC", "/nonexistent"}});
    EXPECT_EQ(ran.code, code) << ran.err;
    EXPECT_THAT(ran.err, HasSubstr(words));
    EXPECT_THAT(ran.out, IsEmpty());
  }
}

} // namespace
} // namespace kiln::testing
