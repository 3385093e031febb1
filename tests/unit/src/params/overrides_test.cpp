#include "src/support/text.hpp"
#include "tests/unit/src/params/fixture.hpp"

#include <algorithm>
#include <random>
#include <thread>

namespace kiln::testing {
namespace {

TEST(Overrides, CarryThroughToWhatIsDerived) {
  Settings settings = sample();
  settings.apply_text(R"({"set": {"find": {"threads": 512, "items": "unroll / 2"}}})").apply_assignment("unroll = 8");
  EXPECT_EQ(settings.value<int>("gather.threads"), 512);
  EXPECT_EQ(settings.value<int>("find.tile"), 2048);
  EXPECT_EQ(settings.value<int>("chunks"), 5);
}

TEST(Overrides, EachValueKnowsItsOrigin) {
  Settings settings = sample("gfx906");
  settings.apply_text("{\"targets\": {\n\"HIP\": {\"cut\": 1}}}", "site.json")
      .apply_assignment("sort_hits=false")
      .set("mode", "sorted");
  const std::pair<const char*, const char*> origins[] = {{"neighbours", "demo.json:5"},
                                                         {"unroll", "demo.json:27 (hip)"},
                                                         {"cut", "site.json:2 (hip)"},
                                                         {"sort_hits", "--set"},
                                                         {"mode", "set()"},
                                                         {"gather.threads", "demo.json:22 = find.threads"},
                                                         {"blur.shared_bytes", "built-in default"}};
  for (const auto& [name, origin] : origins) EXPECT_EQ(settings.parameter(name).origin.text(), origin);
}

TEST(Overrides, RandomLayersResolveByOrderAndThenByRank) {
  // From the least specific; the last three never match.
  const std::vector<std::string> selectors{
      "",     "hip",           "warp64",        "cdna2", "gfx90a", "gfx90a:xnack+", "device:*MI2?0*",
      "cuda", "gfx90a:xnack-", "device:NVIDIA*"};
  const Target target = Target("gfx90a:sramecc+:xnack+").with_device_name("AMD Instinct MI250X");
  const Program program = program_with(R"("constants": {"x": 0, "y": "x + 1"})");
  std::mt19937 random(3);
  for (int round = 0, next = 0; round < 300; ++round) {
    Settings settings(program, round % 2 == 0 ? target : Target("sm_90"));
    int expected = 0;
    for (auto layers = random() % 5; layers > 0; --layers) {
      if (random() % 4 == 0) {
        settings.set("x", expected = ++next);
        continue;
      }
      std::string set;
      std::vector<std::string> sections;
      for (std::size_t rank = 0; rank < selectors.size(); ++rank) {
        if (random() % 4 != 0) continue;
        const std::string section = R"({"x": )" + std::to_string(++next) + "}";
        if (rank < 7) expected = next;
        if (rank == 0) set = R"("set": )" + section;
        if (rank > 0) sections.push_back('"' + selectors[rank] + "\": " + section);
      }
      std::ranges::shuffle(sections, random);
      settings.apply_text(R"({"targets": {)" + join(sections, ", ") + "}, " + set + "}");
    }
    ASSERT_EQ((round % 2 == 0 ? settings : settings.for_target(target)).value<int>("y"), expected + 1) << round;
  }
}

TEST(Overrides, VariantsInheritTheirBasesValues) {
  const char* file =
      R"({"targets": {"sm_90": {"unroll": 8, "cut": 1}, "sm_90a": {"cut": 2}, "gfx1100:warp64": {"cut": 3}}})";
  EXPECT_EQ(sample("sm_90a").apply_text(file).value<int>("unroll"), 8);
  EXPECT_EQ(sample("sm_90a").apply_text(file).value<int>("cut"), 2);
  EXPECT_EQ(sample("sm_90").apply_text(file).value<int>("cut"), 1);
  EXPECT_EQ(sample("gfx1100:warp64").apply_text(file).value<int>("cut"), 3);
  EXPECT_EQ(sample("gfx1100").apply_text(file).value<float>("cut"), 2.5F);
}

TEST(Overrides, EquallySpecificMatchesMustAgree) {
  const auto file = [](const std::string& second) {
    return R"({"targets": {"device:NVIDIA*": {"unroll": 8}, "device:*h100*": {"unroll": )" + second + "}}}";
  };
  Settings settings = sample().for_target(Target("sm_90").with_device_name("NVIDIA H100"));
  EXPECT_THAT(refusal([&] { return settings.apply_text(file("2")); }), HasSubstr("disagree on unroll: 8 and 2"));
  EXPECT_EQ(settings.apply_text(file("8.0")).value<int>("unroll"), 8);
  EXPECT_EQ(sample().apply_text(file("2")).value<int>("unroll"), 4) << "with no device name, neither matches";
}

TEST(Overrides, ANewerArchitectureGetsANotice) {
  Settings settings = sample();
  EXPECT_THAT(settings.notices(), IsEmpty());
  const std::vector<Diagnostic> notices =
      settings.apply_text(R"({"targets": {"sm_150": {"unroll": 8}}})", "o").notices();
  ASSERT_THAT(notices, SizeIs(1));
  EXPECT_THAT(notices[0].text(), StartsWith("o:1:14: notice: the selector 'sm_150'"));
  EXPECT_EQ(settings.for_target(Target("sm_150")).value<int>("unroll"), 8);
  EXPECT_THAT(sample("gfx1300").notices().at(0).message, HasSubstr("gfx1201's limits"));
}

TEST(Overrides, ABadFileChangesNothingEvenUnderAnotherTargetsSelector) {
  struct Case {
    std::string members;
    std::string key;
    std::string message;
  };
  const Case cases[] = {
      {R"("unrol": 2)", "unrol", "did you mean 'unroll'?"},
      {R"("find.thread": 64)", "find.thread", "did you mean 'find.threads'?"},
      {R"("fnid.threads": 64)", "fnid.threads", "did you mean 'find.threads'?"},
      {R"("find_threads": 64)", "find_threads", "did you mean 'find.threads'?"},
      {R"("items": 2)", "items", "did you mean 'find.items'?"},
      {R"("find.unroll": 2)", "find.unroll", "program-wide"},
      {R"("find": 64)", "find", "that is a kernel"},
      {R"("unroll": 2, "unroll": 2)", "unroll", "duplicate key"},
      {R"("find.items": 2, "find": {"items": 3})", "find.items", "set twice"},
      {R"("unroll": true)", "unroll", "unroll is an int, and cannot be true"},
      {R"("unroll": "many")", "unroll", "unroll is an int, and cannot be 'many'"},
      {R"("unroll": 2.5)", "unroll", "fraction"},
      {R"("unroll": 5)", "unroll", "must be one of 1, 2, 3, 4, 8"},
      {R"("unroll": {"default": 2})", "unroll", R"(only a value here: "unroll": 2)"},
      {R"("neighbours": "40 + 1")", "neighbours", "neighbours = 41, but its maximum is 40"},
      {R"("neighbours": "1 / 0")", "neighbours", "division by zero"},
      {R"("find.items": 3000000000)", "find.items", "overflows"},
      {R"("sort_hits": 1)", "sort_hits", "write true or false"},
      {R"("row_x": 1)", "row_x", "write a list"},
      {R"("storage": "int; evil")", "storage", "must be one of float, unsigned short"},
      {R"("mode": "sortd")", "mode", "did you mean 'sorted'?"},
      {R"("rows": 1)", "rows", "is fixed"},
      {R"("warp_size": 64)", "warp_size", "comes from the target"},
      {R"("find": {"budget": {"registers": 255}})", "find.budget.registers", "no override can change"},
      {R"("find.source": "x.cu")", "find.source", "no code, path or flag"},
      {R"("options": {"cuda": ["-G"]})", "options", "no code, path or flag"},
      {R"("set": {"unroll": 2})", "set", "name the parameters directly"},
  };
  Settings settings = sample();
  const std::string before = values_of(settings);
  for (const Case& one : cases) {
    for (const std::string selector : {"sm_90", "gfx1100"}) {
      const std::string file = "{\"set\": {\"cut\": 9},\n\"targets\": {\"" + selector + "\": {" + one.members + "}}}";
      const auto error = thrown<InputError>([&] { return settings.apply_text(file, "o.json"); });
      EXPECT_THAT(error.what(), AllOf(StartsWith("o.json:2:"), HasSubstr(one.message)));
      EXPECT_EQ(error.diagnostic().key, one.key);
    }
  }
  EXPECT_EQ(values_of(settings), before);
}

TEST(Overrides, AFileOfTheWrongShapeIsShownTheRightOne) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"name": "demo", "constants": {"unroll": {"default": 2}}, "kernels": {"find": {"source": "f", "threads": 64}}})",
       R"(note: write {"set": {"unroll": 2, "find.threads": 64}})"},
      {R"({"find.threads": [8, 8]})", R"(note: write {"set": {"find.threads": [8, 8]}})"},
      {R"({"sm_90": {"unroll": 2}})", R"(note: write {"targets": {"sm_90": )"},
      {R"({"target": {}})", "did you mean 'targets'?"},
      {R"({"targets": {"hoper": {}}})", "unknown selector 'hoper'; did you mean 'hopper'?"},
      {R"({"targets": {"sm_91": {}}})", "unknown selector"},
      {R"([])", "must hold an object"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { return sample().apply_text(one.first); }), HasSubstr(one.second));
}

TEST(Overrides, ALayerThatClosesACycleOrDividesByZeroIsRefused) {
  Settings settings = sample();
  const std::string before = values_of(settings);
  EXPECT_EQ(
      refusal([&] { return settings.apply_text(R"({"set": {"cut": 1, "find.threads": "gather.threads"}})", "o"); }),
      "o:1:36: error: find.threads depends on itself, in the cycle find.threads -> gather.threads -> find.threads\n"
      "demo.json:22:27: note: gather.threads = find.threads");
  EXPECT_THAT(refusal([&] { return settings.set("chunks", "1 / (unroll - 4)"); }),
              AllOf(HasSubstr("division by zero"), HasSubstr("demo.json:6:27: note: unroll = 4, set here")));
  EXPECT_EQ(values_of(settings), before);
}

TEST(Overrides, ALaterLayerCanMendWhatAnEarlierOneBroke) {
  Settings settings = constants(R"("d": 1, "q": "8 / d")");
  EXPECT_THAT(objection(settings.set("d", 0)), AllOf(HasSubstr("division by zero"), HasSubstr("d = 0, set by set()")));
  EXPECT_EQ(objection(settings.set("q", 1)), "");
}

TEST(Overrides, AssignmentsTakeWhatAShellLeaves) {
  const std::tuple<const char*, const char*, Value> cases[] = {
      {"sort_hits=False", "sort_hits", false},
      {"sort_hits=0", "sort_hits", false},
      {"sort_hits=unroll==4", "sort_hits", true},
      {"cut=-inf", "cut", -INFINITY},
      {"cut=.5", "cut", 0.5F},
      {"storage=unsigned  short", "storage", "unsigned short"},
      {R"(mode="sorted")", "mode", "sorted"},
      {"row_x=[1, 2.5]", "row_x", std::vector{1.0F, 2.5F}},
      {"blur.threads=min(warp_size, 16),4", "blur.threads", std::vector{16, 4}},
      {"blur.threads=64", "blur.threads", 64},
      {"find.math=strict", "find.math", "strict"}};
  for (const auto& [assignment, name, value] : cases)
    EXPECT_EQ(sample().apply_assignment(assignment).parameter(name).value, value) << assignment;
  for (const char* bad : {"unroll", "=2", "unroll=", "cut=2,5", "row_x=", "sort_hits=2", "unroll=true"})
    EXPECT_THROW(sample().apply_assignment(bad), InputError) << bad;
}

TEST(Overrides, TellOfTheirSelectorsTunedRecordsAndWhatTheyRead) {
  Settings settings = sample();
  settings.apply_text(R"({"targets": {"Device: NVIDIA H100*": {"neighbours": "rows / 8"}, "HIP": {}},
    "tuned": {"sm_90": {"device": "H100", "compiler": "NVRTC 13.0", "gain": 1.2, "later": []}, "cpu": {}}})",
                      "o");
  const std::vector<params::TunedRecord> records = params::tuned_records(settings);
  ASSERT_THAT(records, SizeIs(1));
  EXPECT_EQ(records[0].where.text() + records[0].device + records[0].compiler + records[0].source,
            "o:2:15H100NVRTC 13.0");
  EXPECT_THAT(params::selectors(settings), ElementsAre("hip", "gfx906", "device:NVIDIA H100*"));
  EXPECT_THAT(params::device_selectors(settings), ElementsAre("NVIDIA H100*"));
  EXPECT_THAT(params::keys_read(settings),
              ElementsAre("warp_size", "sm_count", "unroll", "rows", "find.threads", "find.items"));
  EXPECT_THROW(settings.apply_text(R"({"tuned": {"cpu": {"gain": "much"}}})"), InputError);
}

TEST(Settings, CopiesAreIndependentAndSafeToReadFromManyThreads) {
  const Settings shared = sample().set("unroll", 8);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 1; i <= 4; ++i)
    threads.emplace_back([&shared, i] {
      EXPECT_EQ(params::resolve(shared).kernels[0].min_blocks, 2);
      EXPECT_EQ(params::blocks_for(shared, 1, i), 8 * i);
      EXPECT_EQ(Settings(shared).set("unroll", 1).value<int>("chunks"), 40);
      EXPECT_EQ(shared.value<int>("chunks"), 5);
    });
}

} // namespace
} // namespace kiln::testing
