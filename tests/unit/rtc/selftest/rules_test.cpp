#include "rtc/selftest/rules/resources.hpp"
#include "tests/unit/rtc/selftest/project.hpp"

// Each rule meets a planted fault, and a twin that differs only by being right.
namespace kiln::selftest {
namespace {

const std::string one_kernel = R"("kernels": {"k": {"source": "k.cu", "threads": 64}})";
const std::string plain_source = "__global__ void k(float* p) { p[0] = 1; }\n";

INSTANTIATE_TEST_SUITE_P(Rules, OnEachVendor, ::testing::Values("sm_90", "gfx90a"), name_of_target);

TEST(Compile, OneFaultInManyKernelsOnBothVendorsIsOneFinding) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  KILN_NEEDS_COMPILER(Backend::hip);
  const Project project(R"("kernels": {"a": {"source": "k.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 64},
                                       "fine": {"source": "fine.cu", "threads": 64}})",
                        "#include \"shared.hpp\"\n__global__ void a(int* p) { *p = one(); }\n");
  project.write("b.cu", "#include \"shared.hpp\"\n__global__ void b(int* p) { *p = one(); }\n");
  project.write("fine.cu", "__global__ void fine(int* p) { *p = 1; }\n");
  project.write("shared.hpp", "\n__device__ inline int one() { return undeclared; }\n");

  const Report report = project.check({"sm_80", "sm_90", "gfx90a"});
  ASSERT_THAT(report.findings,
              ElementsAre(AllOf(is_finding("compile", Level::error, "undeclared"), is_at("shared.hpp", 2))));
  EXPECT_THAT(report.findings[0].kernels, UnorderedElementsAre("a", "b"));
  EXPECT_THAT(report.findings[0].targets, ElementsAre("sm_80", "sm_90", "gfx90a"));
  EXPECT_EQ(row_of(report, "a").status, Status::failed);
  EXPECT_EQ(row_of(report, "fine", 2).status, Status::built);
  EXPECT_EQ(report.exit_code(), 1);

  project.write("shared.hpp", "\n__device__ inline int one() { return 1; }\n");
  EXPECT_THAT(project.check({"sm_90"}).findings, IsEmpty());
}

TEST(Compile, AFaultOfOneTargetLeavesTheOthersPassing) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(one_kernel, "#if __CUDA_ARCH__ < 800\n#error too old\n#endif\n" + plain_source);
  const Report report = project.check({"sm_75", "sm_90"});
  ASSERT_THAT(report.findings, ElementsAre(AllOf(is_finding("compile", Level::error, "too old"), is_at("k.cu", 3))));
  EXPECT_THAT(report.findings[0].targets, ElementsAre("sm_75"));
  EXPECT_THAT(report.findings[0].notes, IsEmpty());
  EXPECT_GT(row_of(report, "k", 1).resources.registers, 0);
}

TEST(Compile, AMissingSourceIsAFindingAndBlamesNoConstant) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(R"("constants": {"n": 1}, "kernels": {"k": {"source": "gone.cu", "threads": 64}})", "");
  EXPECT_THAT(project.check({"sm_90"}).findings, ElementsAre(is_finding("compile", Level::error, "gone.cu")));
}

TEST(CompilerWarning, IsReportedAgainFromTheCacheAndFailsAStrictRun) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(one_kernel, "__global__ void k(float* p) { int idle; p[0] = 1; }\n");
  const Report report = project.check({"sm_90"});
  EXPECT_THAT(report.findings,
              ElementsAre(AllOf(is_finding("compiler-warning", Level::warning, "idle"), is_at("k.cu", 2))));
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(project.check({"sm_90"}).findings, report.findings);
  EXPECT_EQ(project.check({"sm_90"}, {.probe = false, .strict = true}).exit_code(), 1);
  project.code(plain_source);
  EXPECT_TRUE(project.check({"sm_90"}, {.probe = false, .strict = true}).ok());
}

TEST(SettingsRule, ABoundThatOneTargetCannotHoldIsAFindingForThatTarget) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(R"("kernels": {"k": {"source": "k.cu", "threads": 512, "min_blocks": 4}})",
                        "__global__ void KILN_BOUNDS(demo::params::k) k(float* p) { p[0] = 1; }\n");
  const Report report = project.check({"sm_86", "sm_80"});
  ASSERT_THAT(report.findings, ElementsAre(is_finding("settings", Level::error, "min_blocks")));
  EXPECT_THAT(report.findings[0].targets, ElementsAre("sm_86"));
  EXPECT_EQ(row_of(report, "k", 1).resident_blocks, 4);
}

TEST(SettingsRule, AnAssertThatAllTargetsBreakIsOneFinding) {
  const Project project(R"("constants": {"n": 3}, "asserts": [{"that": "n % 2 == 0", "message": "n must be even"}], )" +
                            one_kernel,
                        plain_source);
  const Report report = project.check({"sm_90", "gfx906"});
  ASSERT_THAT(report.findings, ElementsAre(is_finding("settings", Level::error, "n must be even")));
  EXPECT_THAT(report.findings[0].targets, SizeIs(2));
}

auto about_kernel(const std::string& kernel) { return Field(&Finding::kernels, ElementsAre(kernel)); }

TEST_P(OnEachVendor, BoundsMustBeInTheBinary) {
  const Project project(R"("kernels": {
    "right":       {"source": "k.cu", "threads": 256, "min_blocks": 2},
    "unbounded":   {"source": "k.cu", "threads": 256},
    "forgotten":   {"source": "k.cu", "threads": 256, "min_blocks": 2},
    "by_hand":     {"source": "k.cu", "threads": 256, "math": "strict"},
    "half_done":   {"source": "k.cu", "threads": 256, "min_blocks": 2},
    "greedy":      {"source": "k.cu", "threads": 256, "min_blocks": 8},
    "modest":      {"source": "k.cu", "threads": 256, "min_blocks": 1}})",
                        R"(using namespace demo;
__device__ __forceinline__ void hoard(float* p) {
  __shared__ float tile[10000];
  tile[threadIdx.x] = p[0];
  __syncthreads();
  p[1] = tile[static_cast<int>(p[2])];
}
__global__ void KILN_BOUNDS(params::right) right(float* p) { p[0] = 1; }
__global__ void unbounded(float* p) { p[0] = 1; }
__global__ void forgotten(float* p) { p[0] = 1; }
__global__ void __launch_bounds__(128) by_hand(float* p) { p[0] = 1; }
__global__ void __launch_bounds__(params::half_done::threads) half_done(float* p) { p[0] = 1; }
__global__ void KILN_BOUNDS(params::greedy) greedy(float* p) { hoard(p); }
__global__ void KILN_BOUNDS(params::modest) modest(float* p) { hoard(p); }
)");
  Report report = project.check({GetParam()});
  std::erase_if(report.findings, [](const Finding& finding) { return finding.rule == "compiler-warning"; });
  EXPECT_THAT(
      report.findings,
      ElementsAre(
          AllOf(is_finding("bounds", Level::error, "launch bound in the source is 128"), about_kernel("by_hand")),
          AllOf(is_finding("min-blocks", Level::error, "40000 bytes of shared memory"), about_kernel("greedy"))));
  EXPECT_EQ(row_of(report, "forgotten").resources.max_threads, 256);
  const KernelResult& modest = row_of(report, "modest");
  EXPECT_EQ(modest.limited_by, "shared memory");
  EXPECT_EQ(modest.resident_blocks, GetParam() == "sm_90" ? 5 : 1); // Of 228 and of 64 KiB.
  EXPECT_DOUBLE_EQ(modest.occupancy, GetParam() == "sm_90" ? 0.625 : 0.125);
}

TEST(Bounds, ABinaryOfAnotherWarpSizeIsAFinding) {
  // No flag gets such a binary past the compilers, so the rule is given its figures.
  const Project project(one_kernel, plain_source);
  const Settings settings(project.program(), Target("gfx1100"));
  const auto findings_for = [&](int warp_size) {
    Findings findings;
    check_bounds({settings, "gfx1100", params::resolve(settings).kernels[0], {.registers = 8, .warp_size = warp_size}},
                 findings);
    return findings.sorted(false);
  };
  EXPECT_THAT(findings_for(64), ElementsAre(is_finding("bounds", Level::error, "warps of 64")));
  EXPECT_THAT(findings_for(32), IsEmpty());
}

TEST(Launch, StaticAndDynamicSharedMemoryMustFitTogether) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(R"("kernels": {"k": {"source": "k.cu", "threads": 64, "shared_bytes": 40000}})", R"(
__global__ void k(float* p) {
  __shared__ float tile[10000];
  tile[threadIdx.x] = p[0];
  __syncthreads();
  p[1] = tile[static_cast<int>(p[2])];
})");
  const Report report = project.check({"sm_75", "sm_90"});
  ASSERT_THAT(report.findings, ElementsAre(is_finding("launch", Level::error, "80000 bytes")));
  EXPECT_THAT(report.findings[0].targets, ElementsAre("sm_75"));
}

// It keeps 96 values alive, and an array that it indexes at run time.
const std::string hungry_source = R"(
__global__ void KILN_BOUNDS(demo::params::k) k(volatile float* p, int at) {
  __shared__ float tile[256];
  float live[96];
  volatile float indexed[32];
#pragma unroll
  for (int i = 0; i < 96; ++i) live[i] = p[i * 64 + threadIdx.x];
  tile[threadIdx.x] = live[0];
  indexed[at] = live[1];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 96; ++i) p[i * 64 + threadIdx.x] = live[95 - i] + tile[at] + indexed[at / 2];
})";

TEST_P(OnEachVendor, ABudgetFailsOneBelowTheFigureAndPassesAtIt) {
  const auto with_budget = [](const std::string& budget) {
    return R"("kernels": {"k": {"source": "k.cu", "threads": 256, "min_blocks": 8, "budget": {)" + budget + "}}}";
  };
  const Project project(with_budget(""), hungry_source);
  const Resources used = row_of(project.check({GetParam()}), "k").resources;
  ASSERT_GT(used.spill_bytes, 0);
  EXPECT_GE(used.stack_bytes, 128);
  EXPECT_EQ(used.shared_bytes, 1024);

  for (const auto& [name, figure] : {std::pair<std::string, int>{"registers", used.registers},
                                     {"spill_bytes", used.spill_bytes},
                                     {"stack_bytes", used.stack_bytes},
                                     {"shared_bytes", used.shared_bytes}}) {
    project.define(with_budget('"' + name + "\": " + std::to_string(figure - 1)));
    EXPECT_THAT(project.check({GetParam()}).findings,
                ElementsAre(is_finding("budget", Level::error, name + " = " + std::to_string(figure))));
    project.define(with_budget('"' + name + "\": " + std::to_string(figure)));
    EXPECT_THAT(project.check({GetParam()}).findings, IsEmpty());
  }
}

TEST(Budget, TheProgramsAppliesUnlessATargetHasItsOwn) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(
      R"("budget": {"registers": 2}, "targets": {"sm_90": {"k.budget.registers": 64}}, )" + one_kernel, plain_source);
  const Report report = project.check({"sm_75", "sm_80", "sm_90"});
  ASSERT_THAT(report.findings, ElementsAre(is_finding("budget", Level::error, "budget of 2")));
  EXPECT_THAT(report.findings[0].targets, ElementsAre("sm_75", "sm_80"));
}

TEST(Baseline, ShowsWhatAChangeDidAndWarnsOfWhatGotWorse) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(R"("kernels": {"k": {"source": "k.cu", "threads": 256, "min_blocks": 8}})",
                        "__global__ void KILN_BOUNDS(demo::params::k) k(float* p) { p[0] = 1; }\n");
  const Options against_light{.probe = false,
                              .baseline = project.write("light.json", render(project.check({"sm_90"}), Format::json))};
  const Report same = project.check({"sm_90", "sm_80"}, against_light);
  EXPECT_THAT(same.changes, IsEmpty());
  EXPECT_THAT(same.findings, ElementsAre(AllOf(is_finding("coverage", Level::notice),
                                               Field(&Finding::targets, ElementsAre("sm_80")))));

  project.code(hungry_source);
  const Report worse = project.check({"sm_90"}, against_light);
  EXPECT_THAT(worse.findings, ElementsAre(is_finding("baseline", Level::warning, "spill_bytes 0 -> ")));
  EXPECT_THAT(worse.changes, Contains(AllOf(Field(&Change::figure, "shared_bytes"), Field(&Change::before, Value(0)),
                                            Field(&Change::after, Value(1024)), Field(&Change::worse, false))));

  const Options against_heavy{.probe = false, .baseline = project.write("heavy.json", render(worse, Format::json))};
  project.code("__global__ void KILN_BOUNDS(demo::params::k) k(float* p) { p[0] = 1; }\n");
  const Report better = project.check({"sm_90"}, against_heavy);
  EXPECT_THAT(better.findings, IsEmpty());
  EXPECT_THAT(better.changes, Contains(AllOf(Field(&Change::figure, "spill_bytes"), Field(&Change::after, Value(0)))));
}

TEST(Baseline, SaysWhichKernelsItHasNoFiguresFor) {
  const Project project(one_kernel, "#error broken\n");
  const auto baseline = project.write("broken.json", render(project.check({"cpu"}), Format::json));
  project.code(plain_source);
  EXPECT_THAT(project.check({"cpu"}, {.probe = false, .baseline = baseline}).findings,
              ElementsAre(AllOf(is_finding("coverage", Level::notice, "no figures"),
                                Field(&Finding::kernels, ElementsAre("k")))));
}

TEST(Baseline, OfALaterFormatAsksForANewerKiln) {
  const Project project(one_kernel, plain_source);
  const Options options{.baseline = project.write("new.json", R"({"format": 2})")};
  EXPECT_THAT(thrown<InputError>([&] { return project.check({"sm_90"}, options); }).what(),
              AllOf(HasSubstr("has format 2"), HasSubstr("needs a newer kiln")));
}

TEST(Baseline, AFileThatIsNoReportIsBadInput) {
  const Project project(one_kernel, plain_source);
  for (const char* text : {"", "[1]", "{\"findings\": []", R"({"findings": [], "format": 2, "targets": []})",
                           R"({"findings": [], "format": 1, "targets": [{"target": 3}]})"}) {
    const Options options{.baseline = project.write("old.json", text)};
    EXPECT_THAT(thrown<InputError>([&] { return project.check({"sm_90"}, options); }).what(), HasSubstr("old.json"))
        << text;
  }
}

TEST(UnusedConstant, IsOneThatNoCodeAndNoExpressionNames) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(R"json("constants": {
    "in_code": 1, "in_header": 1, "in_threads": 2, "in_assert": 1, "for_amd": 2,
    "in_comment": 1,
    "for_the_host": 1 // kiln: allow unused-constant
  },
  "asserts": [{"that": "in_assert > 0", "message": "positive"}],
  "targets": {"hip": {"k.threads": "64 * for_amd"}},
  "kernels": {"k": {"source": "k.cu", "threads": "32 * in_threads", "constants": {"items": 1}},
              "other": {"source": "other.cu", "threads": 32, "constants": {"items": 1}}})json",
                        R"(#include "h.hpp"
// in_comment
__global__ void k(int* p) { *p = demo::params::in_code + demo::params::k::items + from_header; }
)");
  project.write("h.hpp", "constexpr int from_header = demo::params::in_header;\n");
  project.write("other.cu", "__global__ void other(const char** p) { *p = \"items\"; }\n");
  EXPECT_THAT(project.check({"sm_90"}).findings,
              ElementsAre(AllOf(is_finding("unused-constant", Level::warning, "in_comment"), is_at("demo.json", 3)),
                          is_finding("unused-constant", Level::warning, "other.items")));
}

TEST(Coverage, ADeviceSectionIsTestedOrSaidNotToBe) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const Project project(
      R"("constants": {"n": 1}, "targets": {"device:NVIDIA H100*": {"n": 2}, "device:Prototype*": {"n": 3}}, )" +
          one_kernel,
      "static_assert(demo::params::n == 1, \"only one\");\n" + plain_source);
  const Report report = project.check({"sm_90"});
  ASSERT_THAT(report.findings, ElementsAre(is_finding("compile", Level::error, "only one"),
                                           is_finding("coverage", Level::notice, "device:Prototype*")));
  EXPECT_THAT(report.findings[0].targets, ElementsAre("sm_90 (NVIDIA H100)"));
}

TEST(Coverage, TestingNothingIsNoPass) {
  const Project project(R"("kernels": {"k": {"source": "k.cu", "threads": 64, "backends": ["hip"]}})", plain_source);
  const Report report = project.check({"sm_90"});
  EXPECT_THAT(report.findings, ElementsAre(is_finding("coverage", Level::error, "nothing was tested")));
  EXPECT_EQ(row_of(report, "k").status, Status::skipped);
}

TEST(Targets, AreThoseGivenElseTheFilesElseBothVendors) {
  const auto names = [](const Report& report) {
    std::vector<std::string> all;
    all.reserve(report.targets.size());
    for (const TargetResult& target : report.targets) all.push_back(target.name);
    return all;
  };
  const std::string sourceless = R"("kernels": {"k": {"threads": 64}})";
  const Project project(sourceless, "");
  EXPECT_THAT(names(project.check({})), AllOf(Contains("sm_90"), Contains("gfx90a"), Contains("gfx1100")));
  project.define(R"("selftest": {"targets": ["gfx906", "cpu"]}, )" + sourceless);
  EXPECT_THAT(names(project.check({})), ElementsAre("gfx906", "cpu"));
  EXPECT_THAT(names(project.check({"sm_80", "sm_80"})), ElementsAre("sm_80"));
}

} // namespace
} // namespace kiln::selftest
