// An attached process on a node: its files, its GPUs, its plugins and its children.
#include "tests/integration/attach/suite/fixture.hpp"

#include <future>

namespace kiln::testing {
namespace {

constexpr std::string_view lowered = R"({"set": {"mix.threads": 64}})";

class Attached : public ::testing::Test {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no("nvcc13")); }

  [[nodiscard]] static std::string host() {
    return recorded("nvcc13", "host",
                    {"host.cu", "-gencode=arch=compute_80,code=[sm_80,compute_80]",
                     "-gencode=arch=compute_90,code=[sm_90,compute_90]", "-gencode=arch=compute_75,code=sm_75"});
  }
  [[nodiscard]] static std::string plugin(const std::string& kernel, const std::string& bound) {
    return recorded("nvcc13", "plugin.so", {"plugin.cu", "-DKERNEL=" + kernel, "-DBOUND=" + bound},
                    attach_flags() + Words{"-shared"});
  }

  [[nodiscard]] Ran start(std::string_view site, const Words& arguments, const std::string& gpus = "90:H100",
                          Variables variables = {}) const {
    if (!site.empty()) (void)scratch_.write("site.json", site);
    variables.merge(node_with("nvcc13", gpus));
    variables.insert({{"KILN_CONFIG", "site.json"},
                      {"KILN_CACHE_DIR", scratch_ / cache_for(gpus)},
                      {"STAND_IN_LOG", scratch_ / "log"}});
    return run(Words{host()} + arguments, variables, scratch_.path());
  }

  Scratch scratch_;
};

TEST_F(Attached, OnlyTheWorkerOpensADriver) {
  EXPECT_EQ(start(lowered, {"launch", "64"}).out, "main\n_Z3mixPfi: 64 threads, bound 64\n");
  EXPECT_EQ(scratch_.read("log"), "kiln-worker\n");
}

TEST_F(Attached, ABadOverrideStopsItBeforeMain) {
  for (const auto& [site, message] : std::map<std::string, std::string>{
           {R"({"set": {"mix.threads": 512}})",
            "site.json:1:25: error: mix.threads = 512, but its source has a launch bound of 256"},
           {R"({"set": {"mix.thraeds": 64}})", "did you mean 'mix.threads'?"},
           {R"({"set": {"mix.blocks": 64}})", "mix.blocks cannot be set in a compiled application"},
           {R"({"set": {"mix.min_blocks": 9}})", "sm_90 holds 8 blocks of 256 threads"},
           {R"({"set": {"mix.max_registers": 2}})", "mix.max_registers = 2, but on sm_90 the compiler takes"},
           {R"({"mix.threads": 64})", "must stand under \"set\""},
           {R"({"set": )", "site.json:1:"}}) {
    const Ran ran = start(site, {"launch", "64"});
    EXPECT_EQ(ran.code, 2) << site;
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
  EXPECT_THAT(start(lowered, {}, "90:H100", {{"CUDA_FORCE_PTX_JIT", "1"}}).err, HasSubstr("unset one of them"));
  EXPECT_THAT(start("{}", {}, "90:H100", {{"KILN_CONFIG", "lost.json"}}).err,
              HasSubstr("lost.json: error: cannot read"));
}

TEST_F(Attached, WithNoGpuItRunsAsWithoutKiln) {
  const Ran ran = start("not even JSON", {"launch", "64"}, "");
  EXPECT_EQ(ran.out, "main\n");
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(ran.code, 1); // Its own launch has failed.
}

TEST_F(Attached, AGpuThatKilnMissedStopsTheFirstLaunch) {
  const Ran ran = start(lowered, {"launch", "64"}, "", {{"STAND_IN_TARGETS", "sm_90"}});
  EXPECT_EQ(ran.code, 3);
  EXPECT_EQ(ran.out, "main\n");
  EXPECT_THAT(ran.err, HasSubstr("the application has a GPU and kiln found none"));
}

TEST_F(Attached, WithoutItsWorkerItStops) {
  const Ran ran = start(lowered, {}, "90:H100", {{"KILN_WORKER", "/nowhere"}});
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.err, HasSubstr("KILN_CONFIG cannot be applied without /nowhere"));
}

TEST_F(Attached, LaterFilesWinAndADefaultsFileSetsTheRules) {
  (void)scratch_.write("later.json", R"({"targets": {"hopper": {"mix": {"threads": 32}}}})");
  EXPECT_THAT(start(lowered, {"launch", "32"}, "90:H100", {{"KILN_CONFIG", "site.json::later.json"}}).out,
              HasSubstr("bound 32"));
  (void)scratch_.write("app.json",
                       R"({"name": "app", "application": "host", "kernels": {"mix": {"threads": {"min": 64}}},
                                       "targets": {"sm_90": {"mix.threads": 128}}})");
  EXPECT_THAT(start("", {"launch", "32"}, "90:H100", {{"KILN_CONFIG", "app.json"}}).out, HasSubstr("bound 128"));
  EXPECT_THAT(start("", {}, "90:H100", {{"KILN_CONFIG", "app.json:later.json"}}).err, HasSubstr("its minimum is 64"));
}

TEST_F(Attached, AWarmStartFollowsEveryChange) {
  EXPECT_THAT(start(lowered, {"launch", "32"}).out, HasSubstr("bound 64"));
  EXPECT_THAT(start(R"({"set": {"mix.threads": 96}})", {"launch", "32"}).out, HasSubstr("bound 96"));
  EXPECT_THAT(start("", {"launch", "32"}, "80:A100").out, HasSubstr("bound 96"));
  (void)scratch_.write("site.json", R"({"set": {"scale.threads": 96}})");
  for (const auto& [bound, code] : {std::pair("128", 0), std::pair("64", 2)}) {
    std::filesystem::copy_file(plugin("scale", bound), scratch_ / "p.so",
                               std::filesystem::copy_options::overwrite_existing);
    for (int again = 0; again < 2; ++again) EXPECT_EQ(start("", {"open", "./p.so"}).code, code);
  }
}

TEST_F(Attached, EachKindOfGpuGetsItsOwnValues) {
  const Ran ran =
      start(R"({"targets": {"device:H100": {"mix.threads": 64}, "sm_120": {"mix.threads": 128}}})",
            {"launch", "128", "device", "1", "launch", "256", "device", "2", "launch", "128", "launch", "256"},
            "90:H100,86:A40,120:RTX,70:too old,35:unknown to kiln", {{"STAND_IN_TARGETS", "sm_90,sm_86,sm_120"}});
  EXPECT_EQ(ran.out, "main\n"
                     "_Z3mixPfi as built: 128 threads, bound 256\n"
                     "_Z3mixPfi: 256 threads, bound 256\n"
                     "_Z3mixPfi: 128 threads, bound 128\n"
                     "_Z3mixPfi as built: 256 threads, bound 256\n");
  const Ran refused = start(R"({"targets": {"device:H100": {"mix.threads": 64}}})", {}, "90:H100,90:H200");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("H100 and H200 both run the sm_90 code of mix"));
}

TEST_F(Attached, CodeWithNoPtxIsRefusedOnlyIfAnOverrideTouchesIt) {
  const Ran ran = start(lowered, {}, "75:T4");
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, HasSubstr("-gencode arch=compute_75,code=compute_75"));
  EXPECT_THAT(start(R"({"targets": {"sm_90": {"mix.threads": 64}}})", {"launch", "256"}, "75:T4").out,
              HasSubstr("bound 256"));
}

TEST_F(Attached, APluginThatIsOpenedLaterHasItsNames) {
  const std::string site = R"({"set": {"mix.threads": 64, "scale.threads": 32, "scael.threads": 32}})";
  const Ran ran = start(site, {"launch", "64", "cd", "/", "open", plugin("scale", "128"), "call", "32", "call", "64"});
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.out, HasSubstr("_Z5scalePi: 32 threads, bound 32\n_Z5scalePi as built: 64 threads, bound 128\n"));
  EXPECT_THAT(
      ran.err,
      AllOf(HasSubstr("no attached module had a kernel 'scael', so its values were not used; did you mean 'scale'?"),
            Not(HasSubstr("kernel 'scale'")), Not(HasSubstr("kernel 'mix'"))));
  EXPECT_THAT(start(site, {}).err, HasSubstr("site.json:1:29: warning: no attached module had a kernel 'scale'"));
}

TEST_F(Attached, APluginMayBeClosedAndAnotherOpenedInItsPlace) {
  const Ran ran = start(R"({"set": {"scale.threads": 32}})",
                        {"open", plugin("scale", "128"), "call", "64", "close", "open", plugin("other", "128"), "call",
                         "64", "close", "open", plugin("scale", "64"), "call", "64", "call", "32"});
  EXPECT_EQ(ran.out, "main\n"
                     "_Z5scalePi as built: 64 threads, bound 128\n"
                     "_Z5otherPi: 64 threads, bound 128\n"
                     "_Z5scalePi as built: 64 threads, bound 64\n"
                     "_Z5scalePi: 32 threads, bound 32\n");
}

TEST_F(Attached, APluginGetsTheConfigurationThatTheProcessStartedWith) {
  const Ran ran = start(R"({"set": {"scale.threads": 32}})",
                        {"remove", "site.json", "unset", "open", plugin("scale", "128"), "call", "32"});
  EXPECT_EQ(ran.out + ran.err, "main\n_Z5scalePi: 32 threads, bound 32\n");
}

TEST_F(Attached, AKeyThatSeveralModulesHaveSetsEachAndKeepsTheirOtherBounds) {
  const std::string library =
      recorded("nvcc13", "plugin.so", {"plugin.cu", "-DKERNEL=mix", "-DBOUND=128"}, attach_flags() + Words{"-shared"});
  const Variables both{{"LD_PRELOAD", library}};
  EXPECT_EQ(start(R"({"set": {"mix.threads": 128}})", {"launch", "128"}, "90:H100", both).out,
            "main\n_Z3mixPfi: 128 threads, bound 128\n");
  EXPECT_EQ(start(R"({"set": {"mix.min_blocks": 2}})", {"launch", "256"}, "90:H100", both).out,
            "main\n_Z3mixPfi: 256 threads, bound 256\n");
  const std::string both_files =
      recorded("nvcc13", "both", {"host.cu"}, attach_flags() + Words{"-Wl,--no-as-needed", library});
  EXPECT_THAT(run({"kiln", "explain", both_files}).out, HasSubstr("mix is mix(float*, int) and mix(int*)"));
}

TEST_F(Attached, AProgramWhoseKernelsAreAllInAnUnattachedLibraryWarnsAndKilnRunReachesThem) {
  const std::string library = recorded("nvcc13", "bare.so", {"plugin.cu", "-DKERNEL=mix", "-DBOUND=128"}, {"-shared"});
  const std::string source = scratch_.write("main.cpp", R"(#include <dlfcn.h>
      int main(int, char** words) { ((void (*)(int))dlsym(dlopen(words[1], RTLD_NOW), "launch"))(32); })");
  const std::string program = compiled("g++", "caller", Words{source} + attach_flags());
  Variables node = node_with("nvcc13");
  node["KILN_CONFIG"] = scratch_.write("site.json", lowered);
  EXPECT_THAT(run({program, library}, node).err,
              HasSubstr("KILN_CONFIG was not applied, since no attached file had a kernel"));
  const Ran ran = run({"kiln", "run", "--", program, library}, node);
  EXPECT_EQ(ran.out + ran.err, "_Z3mixPi: 32 threads, bound 64\n");
}

TEST_F(Attached, AnInstanceThatAnUnattachedLibraryExportsTooIsRefused) {
  const Words source{"plugin.cu",
                     "-DKERNEL=scale",
                     "-DBOUND=128",
                     "-DSHARED",
                     "-static-global-template-stub=false",
                     "-device-entity-has-hidden-visibility=false"};
  const std::string bare = recorded("nvcc13", "bare.so", source, {"-shared"});
  const std::string attached = recorded("nvcc13", "plugin.so", source, attach_flags() + Words{"-shared"});
  const std::string site = R"({"set": {"each_int.threads": 64}})";
  EXPECT_EQ(start(site, {"open", attached}).code, 0);
  const Ran ran = start(site, {"open", bare, "open", attached});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, HasSubstr("bare.so has that kernel too and is not attached"));
}

TEST_F(Attached, ThreadsShareOneWarningAndAForkKeepsTheOverride) {
  const Ran ran = start(R"({"set": {"mix.threads": 64, "lost.threads": 64}})", {"threads", "fork", "launch", "64"});
  EXPECT_EQ(times_in(ran.out, "as built: 256 threads"), 8);
  EXPECT_EQ(times_in(ran.out, "64 threads, bound 64"), 2);
  EXPECT_EQ(times_in(ran.err, "such launches"), 1);
  EXPECT_EQ(times_in(ran.err, "'lost'"), 1);
}

TEST_F(Attached, RanksMayStartTogetherOnAColdCache) {
  (void)scratch_.write("site.json", lowered);
  (void)host();
  std::vector<std::future<Ran>> ranks(8);
  for (auto& rank : ranks) rank = std::async(std::launch::async, [&] { return start("", {"launch", "64"}); });
  for (auto& rank : ranks) EXPECT_EQ(rank.get().out, "main\n_Z3mixPfi: 64 threads, bound 64\n");
}

TEST_F(Attached, ANodeWithABundleNeedsNoCompiler) {
  const std::string site = scratch_.write("site.json", R"({"targets": {"ampere": {"mix.threads": 64}}})");
  ASSERT_EQ(run({"kiln", "build", host(), "--config", site, "--bundle", scratch_ / "host.bundle"}).code, 0);
  Variables node{{"KILN_NVRTC", "/nowhere"}, {"KILN_BUNDLE", "host.bundle"}};
  EXPECT_THAT(start("", {"launch", "64"}, "86:A40", node).out, HasSubstr("bound 64"));
  // The stand-in's driver assembles nothing, and an older driver would not load the bundle's code.
  node.insert({{"STAND_IN_DRIVER", "12080"}, {"KILN_CACHE_DIR", scratch_ / "other node"}});
  EXPECT_THAT(start("", {}, "86:A40", node).err, HasSubstr("CUDA error 801"));
}

TEST_F(Attached, KilnRunSaysWhyItCannotReachAStaticRuntime) {
  const Ran ran = run({"kiln", "run", "--config", scratch_.write("site.json", lowered), "--",
                       compiled("nvcc13", "static", {"second.cu"})});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("its CUDA runtime is static"), HasSubstr("kiln-attach")));
}

TEST_F(Attached, TheCommandsSeeTheAttachedLibrariesThatItLinks) {
  const std::string library = plugin("scale", "128");
  const std::string folder = std::filesystem::path(library).parent_path();
  const std::string program =
      recorded("nvcc13", "both", {"second.cu"},
               attach_flags() + Words{"-L" + folder, "-Wl,--no-as-needed,-rpath," + folder, "-l:plugin.so"});
  EXPECT_THAT(run({"kiln", "explain", program}).out,
              AllOf(HasSubstr("local is local(int*)"), HasSubstr("scale is scale(int*)")));

  // The loader would not look in the working folder.
  std::filesystem::copy_file(library, scratch_ / "plugin.so");
  const std::string lost =
      recorded("nvcc13", "lost", {"second.cu"}, {"-L" + folder, "-Wl,--no-as-needed", "-l:plugin.so"});
  const Ran ran = run({"kiln", "explain", lost}, {}, scratch_.path());
  EXPECT_THAT(ran.out, Not(HasSubstr("scale")));
  EXPECT_THAT(ran.err, HasSubstr("kiln cannot find plugin.so"));
}

} // namespace
} // namespace kiln::testing
