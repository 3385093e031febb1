#include "src/support/text.hpp"
#include "tests/integration/attach/suite/fixture.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

Words forms_of(const std::string& compiler) {
  const Words common{"Chevrons", "Plain", "Cooperative", "LargeShared", "Node", "ChangedNode", "UpdatedNode"};
  return compiler == "hipcc" ? common : common + Words{"Extended", "AnyNode", "Captured"};
}

/// A bound of 64 for each of them, and `more`.
std::string site_for(const std::string& compiler, const std::string& more = "") {
  std::string values;
  for (const std::string& form : forms_of(compiler)) values += fmt::format(R"("step_{}.threads": 64,)", form);
  return R"({"set": {)" + values + more + "}}";
}

std::string symbol_of(const std::string& form) { return fmt::format("_Z4stepI{}{}EvPi", form.size(), form); }

class Forms : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no(GetParam())); }

  [[nodiscard]] Ran start(const std::string& site, const Words& blocks, const Words& flags = {}) const {
    Variables variables = node_with(GetParam());
    variables["KILN_CONFIG"] = scratch_.write("site.json", site);
    return run(Words{recorded(GetParam(), "forms", Words{"forms.cu"} + flags)} + blocks, variables);
  }

  void expect_both_kernels_to_run(const Words& flags) const {
    const Ran ran = start(site_for(GetParam()), {"256", "64", "128"}, flags);
    EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
    EXPECT_THAT(ran.out, HasSubstr("the bound is 64\n"));
    for (const std::string& form : forms_of(GetParam())) {
      for (const char* launch :
           {" as built: 256 threads, bound 256\n", ": 64 threads, bound 64\n", " as built: 128 threads, bound 256\n"})
        EXPECT_EQ(times_in(ran.out, symbol_of(form) + launch), 1) << form << launch;
      EXPECT_EQ(times_in(ran.err, "warning: step_" + form + ".threads = 64, but a launch has 256 threads a block"), 1);
    }
    EXPECT_EQ(times_in(ran.err, "\n"), forms_of(GetParam()).size()) << ran.err;
  }

  Scratch scratch_;
};

TEST_P(Forms, ALaunchThatFitsGetsTheSitesBoundAndAnyOtherRunsAsBuiltWithOneWarning) { expect_both_kernels_to_run({}); }

TEST_P(Forms, SoItIsWithAStreamForEachThread) {
  expect_both_kernels_to_run(GetParam() == "hipcc" ? Words{"-fgpu-default-stream=per-thread"}
                                                   : Words{"-default-stream=per-thread"});
}

TEST_P(Forms, WithNothingOverriddenItRunsAsWithoutKiln) {
  const Ran without = run({recorded(GetParam(), "bare", {"forms.cu"}, {}), "64"}, node_with(GetParam()));
  ASSERT_THAT(without.out, HasSubstr("Chevrons"));
  for (const Ran& ran :
       {run({recorded(GetParam(), "forms", {"forms.cu"}), "64"}, node_with(GetParam())), start("{}", {"64"}),
        start(R"({"set": {"step_Plain.threads": 256}, "targets": {"sm_75": {"step_Node.threads": 32}}})", {"64"})}) {
    EXPECT_EQ(ran.out, without.out);
    EXPECT_EQ(ran.err, "");
  }
}

TEST_P(Forms, KilnRunNeedsNoNewLink) {
  if (GetParam() == "hipcc") GTEST_SKIP() << "the stand-in has cudart's name, and kiln run finds a runtime by its name";
  const std::string site = scratch_.write("site.json", site_for(GetParam()));
  const Ran linked = start(site_for(GetParam()), {"64", "256"});
  for (const std::string& program :
       {recorded(GetParam(), "bare", {"forms.cu"}, {}), recorded(GetParam(), "forms", {"forms.cu"})}) {
    for (const Words& launcher : {Words(), Words{"env"}}) {
      const Ran ran = run(Words{"kiln", "run", "--config", site, "--"} + launcher + Words{program, "64", "256"},
                          node_with(GetParam()));
      EXPECT_EQ(ran.out, linked.out);
      EXPECT_EQ(ran.err, linked.err);
    }
  }
}

TEST_P(Forms, ACooperativeGridThatNoLongerFitsAndAKernelWhoseHandleIsTakenRunAsBuilt) {
  if (GetParam() == "hipcc") GTEST_SKIP() << "the application has these for CUDA alone";
  const Ran ran = start(R"({"set": {"crowded.min_blocks": 1, "step_Handle.threads": 64}})", {"256"});
  EXPECT_EQ(ran.code, 0) << ran.out;
  EXPECT_EQ(times_in(ran.out, "_Z7crowdedPf as built: 256 threads"), 4);
  EXPECT_THAT(ran.out, HasSubstr(symbol_of("Handle") + " as built: 256 threads"));
  EXPECT_THAT(ran.err, AllOf(HasSubstr("crowded.min_blocks = 1, but that leaves no room for the 32 blocks"),
                             HasSubstr("step_Handle.threads = 64, but the application takes a handle")));
}

INSTANTIATE_TEST_SUITE_P(With, Forms, ::testing::Values("nvcc13", "nvcc12", "hipcc"),
                         [](const auto& each) { return each.param; });

class FormsOnAGpu : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no_device(Backend::cuda)); }

  [[nodiscard]] static Ran start(const Words& sources, const std::string& site, const Words& arguments) {
    const Scratch scratch;
    const std::string file = scratch.write("site.json", site);
    const Words flags = sources + Words{"-w", "-arch=" + Device::gpu().target().name()};
    Variables variables{{"KILN_CONFIG", file}, {"KILN_CACHE_DIR", scratch / "cache"}};
    if (GetParam() == "gpu_driver") variables["KILN_NVRTC"] = "/nowhere";
    if (GetParam() == "gpu_shared")
      return run(
          Words{"kiln", "run", "--config", file, "--", compiled("nvcc13", "app", flags + Words{"-cudart=shared"})} +
          arguments);
    const Words more = GetParam() == "gpu_linked" ? Words{"-rdc=true", "-default-stream=per-thread"} : Words();
    return run(Words{compiled("nvcc13", "app", flags + more + attach_flags())} + arguments, variables);
  }
};

TEST_P(FormsOnAGpu, EveryLaunchGivesItsResultAndBothKernelsShareTheVariables) {
  const Ran fitting = start({"forms.cu"}, site_for("nvcc13"), {"64", "32"});
  EXPECT_EQ(fitting.out, "the bound is 64\n0 faults\n");
  EXPECT_EQ(fitting.err, "");
  const Ran ran = start({"forms.cu"}, site_for("nvcc13", R"("crowded.min_blocks": 1, "step_Handle.threads": 64)"),
                        {"256", "64", "128"});
  EXPECT_EQ(ran.out, "the bound is 64\n0 faults\n");
  EXPECT_EQ(times_in(ran.err, "warning: "), forms_of("nvcc13").size() + 2) << ran.err;
}

TEST_P(FormsOnAGpu, ALaunchByTheDeviceNeedNotFit) {
  const std::string child =
      compiled("nvcc13", "child.o", {"-dc", "-DCHILD", "-arch=" + Device::gpu().target().name(), "nested.cu"});
  const Ran ran = start({"-rdc=true", "nested.cu", child}, R"({"set": {"child.threads": 32}})", {});
  EXPECT_EQ(ran.out, "544\n");
  EXPECT_EQ(ran.err, "");
}

INSTANTIATE_TEST_SUITE_P(With, FormsOnAGpu, ::testing::Values("gpu_static", "gpu_shared", "gpu_linked", "gpu_driver"),
                         [](const auto& each) { return each.param; });

} // namespace
} // namespace kiln::testing
