#include "rtc/toolchain/compiler.hpp"
#include "tests/unit/rtc/with_compiler.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Puts a library in front of the real NVRTC that counts its compiles, so the count does not come from kiln.
class CountedRuns : public Nvrtc {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Backend::cuda); }

  /// Workers do not get the environment, so the library has its settings built in.
  void make_counter(int delay_seconds) {
    const rtc::Toolchain real = rtc::cuda::find_toolchain();
    const fs::path source = scratch_.write("counter.cpp", R"(#include <dlfcn.h>
      #include <stdio.h>
      #include <unistd.h>
      extern "C" int nvrtcCompileProgram(void* program, int count, const char* const* options) {
        FILE* calls = fopen(CALLS, "a");
        fputc('.', calls);
        fclose(calls);
        sleep(DELAY);
        void* real = dlsym(dlopen(REAL, RTLD_NOW), "nvrtcCompileProgram");
        return reinterpret_cast<decltype(&nvrtcCompileProgram)>(real)(program, count, options);
      })");
    const fs::path folder = fs::path(real.path).parent_path();
    const Ran built = run({"c++", "-shared", "-fPIC", source, "-o", scratch_ / "counter.so",
                           fmt::format("-DCALLS=\"{}\"", (scratch_ / "calls").string()),
                           fmt::format("-DREAL=\"{}\"", real.path), fmt::format("-DDELAY={}", delay_seconds),
                           "-Wl,--no-as-needed", real.path, "-Wl,-rpath," + folder.string(), "-ldl"});
    ASSERT_EQ(built.code, 0) << built.err;
    variables_ = {{"KILN_NVRTC", scratch_ / "counter.so"},
                  {"KILN_NVJITLINK", real.companion},
                  {"KILN_CUDA_INCLUDE", fmt::format("{}", fmt::join(real.header_dirs, ":"))},
                  {"LD_LIBRARY_PATH", folder}};
  }

  Ran build(const Project& project, const std::vector<std::string>& flags = {}) {
    if (variables_.empty()) make_counter(0);
    scratch_.write("calls", "");
    std::vector<std::string> command{"kiln", "build", project.defaults(), "--target", "sm_90", "--jobs", "1", "--json"};
    command.insert(command.end(), flags.begin(), flags.end());
    return run(command, variables_);
  }
  [[nodiscard]] std::size_t calls() const { return scratch_.read("calls").size(); }

  Scratch scratch_;
  std::map<std::string, std::string> variables_;
};

std::vector<std::string> steps_in(const Ran& ran) {
  std::vector<std::string> steps;
  const json report = json::parse(ran.out);
  for (const json& binary : report["targets"][0]["binaries"])
    for (const json& step : binary["steps"])
      steps.push_back(step["step"].get<std::string>() +
                      (step.contains("reason") ? ": " + step["reason"].get<std::string>() : ""));
  return steps;
}

/// `last` is the body of the last one.
Project sixteen_kernels(const std::string& last) {
  std::vector<std::string> kernels;
  std::string source;
  for (int k = 0; k < 16; ++k) {
    kernels.push_back(fmt::format(R"("k{}": {{"source": "k.cu", "threads": 64}})", k));
    source += fmt::format("__global__ void k{}(float* x) {{ {} }}\n", k, k == 15 ? last : "*x = 1;");
  }
  return {fmt::format(R"("kernels": {{{}}})", fmt::join(kernels, ",")), {{"k.cu", source}}};
}

TEST_F(CountedRuns, AValidKernelTakesOneOfTheFrontEndAndNoneWhenCached) {
  const Project project(R"("constants": {"gain": 2}, )" + one_kernel, {{"k.cu", R"(#include <algorithm>
    #include <cfloat>
    #include <cstdint>
    #include <t/params.hpp>
    #define INT_MAX 7
    #if 0
    #define M_PI 3
    #endif
    template <class T> __device__ T twice(T x) { return x + x; }
    __global__ void __launch_bounds__(128) k(uint64_t* n, float* x) {
    #if defined(UNHEARD_OF) || LEVEL > 1
      *x = 0;
    #endif
      atomicAdd(n, std::min<size_t>(INT_MAX, t::params::gain));
      *x = twice(pow(*x, 2)) * M_PI + FLT_EPSILON;
    })"}});
  const Ran cold = build(project, {"--set", "k.min_blocks=2"});
  ASSERT_EQ(cold.code, 0) << cold.err;
  EXPECT_THAT(steps_in(cold), ElementsAre("front end", "assemble"));
  EXPECT_EQ(calls(), 2U);
  EXPECT_THAT(steps_in(build(project, {"--set", "k.min_blocks=2"})), IsEmpty());
  EXPECT_EQ(calls(), 0U);
}

TEST_F(CountedRuns, SixteenKernelsTakeAtMostEightWithATypoOrWithout) {
  const Ran valid = build(sixteen_kernels("*x = 2;"));
  ASSERT_EQ(valid.code, 0) << valid.err;
  EXPECT_LE(calls(), 8U);
  EXPECT_THAT(steps_in(valid), SizeIs(calls()));

  const Ran typo = build(sixteen_kernels("*x = thraedIdx.x;"));
  EXPECT_EQ(typo.code, 1);
  EXPECT_THAT(typo.err, AllOf(HasSubstr("k.cu:16"), HasSubstr("thraedIdx")));
  EXPECT_LE(calls(), 8U);
  EXPECT_GE(calls(), 1U);
}

TEST_F(CountedRuns, TheWordsOfAnErrorChangeNothing) {
  std::set<std::size_t> counts;
  for (const char* words : {"x", R"(identifier \"uint64_t\" is undefined)", "invalid redeclaration of type name",
                            R"(namespace \"std\" has no member \"tuple\")", "incompatible redefinition of macro"}) {
    const std::string source = fmt::format("__global__ void k() {{ static_assert(false, \"{}\"); }}", words);
    EXPECT_THAT(build(Project(one_kernel, {{"k.cu", source}})).err, HasSubstr("static assertion failed"));
    counts.insert(calls());
  }
  EXPECT_THAT(counts, SizeIs(1));
}

TEST_F(CountedRuns, AHeaderThatNoStrategyHasTakesOne) {
  const Ran ran = build(Project(one_kernel, {{"k.cu", "#include <random>\n__global__ void k() {}"}}));
  EXPECT_THAT(ran.err, HasSubstr("random"));
  EXPECT_EQ(calls(), 1U);
}

TEST_F(CountedRuns, EachFurtherOneIsReportedWithItsReason) {
  // nvcc would refuse this too, but bare NVRTC takes it.
  const Project project(one_kernel,
                        {{"k.cu", "typedef unsigned long long uint64_t;\n__global__ void k(uint64_t*) {}"}});
  const Ran ran = build(project, {"--explain-misses"});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const std::vector<std::string> steps = steps_in(ran);
  ASSERT_THAT(steps, SizeIs(calls()));
  EXPECT_EQ(steps.front(), "front end");
  EXPECT_EQ(steps.end()[-2], "front end: the run before it failed; with bare NVRTC's dialect");
  EXPECT_THAT(ran.err, AllOf(HasSubstr("steps for k: front end, "), HasSubstr("bare NVRTC's dialect")));
}

TEST_F(CountedRuns, OneTimeLimitCoversThemAll) {
  make_counter(2);
  const Ran ran = build(Project(one_kernel, {{"k.cu", "__global__ void k() { missing(); }"}}), {"--time-limit", "3"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, HasSubstr("time limit of 3 s"));
  EXPECT_LE(calls(), 2U);
}

} // namespace
} // namespace kiln::testing
