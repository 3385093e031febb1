// The launch settings that came after release 1.0, as values.
#include "src/params/resolved.hpp"
#include "tests/integration/launches/suite/fixture.hpp"

namespace kiln::testing {
namespace {

Settings settings_of(const std::string& entry, const char* target = "sm_90", const std::string& members = "") {
  return {program_of(R"("k": {"source": "k.cu", )" + entry + "}", "", members), Target(target)};
}

std::string why_not(const std::string& entry, const char* target = "sm_90", const std::string& members = "") {
  return refusal_of([&] { settings_of(entry, target, members).check(); });
}

std::vector<std::string> names_in(const Settings& settings) {
  std::vector<std::string> names;
  for (const Parameter& parameter : settings.parameters()) names.push_back(parameter.name);
  return names;
}

TEST(ClusterSetting, IsAShapeLikeThreads) {
  Settings settings = settings_of(R"("cluster": [2, 1, 1], "shared_bytes": "64 * cluster")");
  EXPECT_EQ(settings.value<int>("k.shared_bytes"), 128);
  settings.apply_assignment("k.cluster=2,4").check();
  EXPECT_EQ(settings.value<int>("k.cluster.y"), 4);
  EXPECT_EQ(settings.value<int>("k.shared_bytes"), 512);
  EXPECT_TRUE(settings_of(R"("cluster": {"values": [1, 2, 4], "tune": true})").parameter("k.cluster").tune);
}

TEST(ClusterSetting, IsCheckedAgainstTheTarget) {
  for (const char* target : {"sm_80", "gfx90a", "cpu"})
    EXPECT_THAT(why_not(R"("cluster": 2)", target), AllOf(HasSubstr("k.cluster = 2"), HasSubstr("has no clusters")));
  EXPECT_THAT(why_not(R"("cluster": [4, 8])"), HasSubstr("sm_90 allows 16 blocks a cluster"));
  EXPECT_THAT(why_not(R"("cluster": 16)", "sm_120"), HasSubstr("allows 8"));
  EXPECT_THAT(why_not(R"("cluster": 0)"), HasSubstr("at least 1"));
  EXPECT_NO_THROW(settings_of(R"("cluster": 1)", "cpu").check());
}

TEST(NewerSettings, AreListedOnlyWhereSomethingNamesThem) {
  Settings settings = settings_of(R"("threads": 32)");
  EXPECT_THAT(names_in(settings),
              Not(::testing::Contains(::testing::AnyOf("k.cluster", "k.cooperative", "k.carveout"))));
  EXPECT_THAT(names_in(settings.set("k.carveout", 0)), ::testing::Contains("k.carveout"));
  EXPECT_THAT(refusal_of([&] { return settings.set("k.carveout", 101); }), HasSubstr("at most 100"));
  EXPECT_THAT(refusal_of([&] { return settings.set("k.cooperative", true); }), HasSubstr("is fixed"));
  EXPECT_TRUE(
      settings_of(R"("cooperative": {"default": false})").set("k.cooperative", true).value<bool>("k.cooperative"));
}

TEST(NewerSettings, LeaveAConstantItsName) {
  for (const std::string name : {"cluster", "cooperative", "carveout", "max_registers"}) {
    const std::string constant = R"("constants": {")" + name + R"(": 3})";
    const std::string threads = R"("threads": "32 * )" + name + '"';
    EXPECT_EQ(settings_of(threads + ", " + constant).set("k." + name, 2).value<int>("k.threads"), 64);
    EXPECT_EQ(settings_of(threads, "sm_80", constant + ",").value<int>("k.threads"), 96);
    const std::string setting = '"' + name + R"(": "1")";
    EXPECT_THAT(why_not(setting + ", " + constant), HasSubstr("clashes with the constant k." + name));
    EXPECT_THAT(why_not(setting, "sm_90", constant + ","), HasSubstr("clashes with the constant " + name));
  }
}

TEST(NewerSettings, LeaveCodeItsNames) {
  const Program program = program_of(
      R"("cluster": {"source": "k.cu", "entry": "k"}, "j": {"source": "k.cu", "constants": {"cluster_x": 5}})", R"(
    constexpr int cooperative = 7;
    struct Mine : P::j { static_assert(cooperative == 7 && cluster_x == 5); };
    #if carveout || cluster
    #endif
    __global__ void KILN_BOUNDS(P::cluster) k() {}
    __global__ void j() {})");
  EXPECT_THAT(compile(Settings(program, Target("cpu"))).kernels(), SizeIs(2));
}

TEST(ThreadsAtLaunch, ReachTheCodeThroughNoConstant) {
  const std::string allowed = R"("threads_at_launch": true, )";
  EXPECT_THAT(why_not(allowed + R"("threads": "2 * half", "constants": {"half": 64})"), HasSubstr("constant k.half"));
  EXPECT_THAT(why_not(allowed + R"("constants": {"warps": "threads.x / 32"})"), HasSubstr("constant k.warps"));
  EXPECT_NO_THROW(settings_of(allowed + R"("threads": "8 * warp_size", "shared_bytes": "4 * threads")").check());
  const Program reading = program_of(R"("k": {"source": "k.cu", "threads_at_launch": true})",
                                     "__global__ void k(int* o) { *o = P::k::threads; }");
  EXPECT_THAT(thrown<CompileError>([&] { return compile(Settings(reading, Target("cpu"))); }).what(),
              HasSubstr("threads_at_launch"));
}

TEST(Instances, AreListedInAnySpelling) {
  const auto entry = [](const std::string& list) { return R"("instances": )" + list; };
  EXPECT_THAT(
      params::kernel_names(
          settings_of(entry(R"(["float,4", ["unsigned  int", 2, true], "k<Pair<int , char> >", "<float, 4>", 8])"))
              .program()),
      ElementsAre("k", "k<float, 4>", "k<unsigned int, 2, true>", "k<Pair<int, char>>", "k<8>"));
  EXPECT_THAT(why_not(entry(R"(["int>; int x<"])")), HasSubstr("is not a C++ name"));
  EXPECT_THAT(why_not(entry("[{}]")), HasSubstr("template arguments"));
  EXPECT_THAT(why_not(entry(R"([], "entry": "k<4>")")), HasSubstr("the template's name alone"));
}

} // namespace
} // namespace kiln::testing
