#include "tests/unit/src/params/fixture.hpp"

#include "src/emit/wrapper.hpp"

namespace kiln::testing {
namespace {

TEST(Asserts, AViolatedOneNamesTheValuesAndWhoSetThem) {
  Settings settings = sample();
  settings.apply_text(R"({"set": {"unroll": 3}})", "site.json");
  EXPECT_EQ(objection(settings),
            "demo.json:25:24: error: assert failed: unroll must divide the cap (40 % unroll == 0)\n"
            "site.json:1:20: note: unroll = 3, set here");
  EXPECT_THROW((void)params::resolve(settings), InputError);
  EXPECT_EQ(settings.value<int>("chunks"), 13) << "values can still be read";
}

TEST(Asserts, NotesFollowAValueToItsRootsEachOnce) {
  std::vector<std::string> notes;
  for (const Note& note :
       params::value_notes(sample("gfx906").apply_assignment("find.items=2"), {"find.tile", "gather.threads"}))
    notes.push_back(note.message);
  EXPECT_THAT(notes, ElementsAre("find.tile = 1920 (threads * items), set here",
                                 "gather.threads = 960 (find.threads), set here",
                                 "find.threads = 960, set here for gfx906", "find.items = 2, set by --set"));
}

TEST(Bounds, TooManyThreadsAreRefusedWithTheLimitAndTheDefault) {
  EXPECT_EQ(objection(sample().apply_text(R"({"set": {"find.threads": 2048}})", "site.json")),
            "site.json:1:26: error: find.threads = 2048, but sm_90 allows 1024 threads a block\n"
            "demo.json:17:30: note: the default is 256\n"
            "note: this limit also stops gather");
}

TEST(Bounds, AreCheckedAgainstEachArchitecture) {
  struct Case {
    const char* members;
    const char* accepts;
    const char* refuses;
    const char* message;
  };
  const Case cases[] = {
      {R"("threads": 512, "min_blocks": 4)", "sm_80", "sm_86",
       "holds 3 blocks of 512 threads: a multiprocessor has room for 1536"},
      {R"("threads": 33, "min_blocks": 25)", "sm_90", "sm_89", "holds 24 blocks"},
      {R"("threads": 32, "min_blocks": 17)", "sm_80", "sm_75", "holds 16 blocks on a multiprocessor"},
      {R"("threads": 256, "min_blocks": 9)", "gfx906", "gfx90a", "holds 8 blocks"},
      {R"("threads": 1024, "min_blocks": 4)", "gfx1100:warp64", "gfx1100", "holds 2 blocks"},
      {R"("threads": 1024, "min_blocks": 9)", "cpu", "sm_90", "holds 2 blocks"},
      {R"("threads": [1, 1, 65])", "gfx90a", "sm_90", "64 threads along z"},
      {R"("threads": 2048, "backends": ["cpu"])", "sm_90", "cpu", "1024 threads a block"},
      {R"("waves_per_simd": 9)", "sm_90", "gfx942", "holds 8 waves"},
      {R"("max_registers": 256)", "gfx906", "sm_90", "allows 255 registers a thread"},
      {R"("max_registers": 512)", "gfx90a", "gfx1100", "allows 256 registers a thread"},
      {R"("max_registers": 513)", "cpu", "gfx942", "allows 512 registers a thread"},
      {R"("shared_bytes": 102400)", "sm_80", "sm_86", "allows 101376 bytes"},
      {R"("shared_bytes": 40000, "min_blocks": 2)", "sm_86", "gfx90a", "a multiprocessor has 65536"},
  };
  for (const Case& one : cases) {
    EXPECT_EQ(objection(kernel(one.members, one.accepts)), "");
    EXPECT_THAT(objection(kernel(one.members, one.refuses)), AllOf(HasSubstr(one.refuses), HasSubstr(one.message)));
  }
  EXPECT_THAT(objection(kernel(R"("threads": [2000000000, 2000000000, 2000000000])")), HasSubstr("overflows"));
  EXPECT_THAT(objection(kernel(R"("threads": "warp_size - 32")")),
              HasSubstr("k.threads = 0, but it must be at least 1"));
}

TEST(Bounds, MinBlocksBecomeWavesPerSimdOnHip) {
  const auto waves = [](int threads, int blocks, const char* target) {
    return params::resolve(kernel("", target).set("k.threads", threads).set("k.min_blocks", blocks))
        .kernels[0]
        .waves_per_simd;
  };
  EXPECT_EQ(waves(256, 2, "gfx90a"), 2);
  EXPECT_EQ(waves(1024, 2, "gfx90a"), 8);
  EXPECT_EQ(waves(64, 1, "gfx90a"), 1);
  EXPECT_EQ(waves(256, 0, "gfx90a"), 0);
  EXPECT_EQ(waves(256, 2, "gfx1100"), 4);
  EXPECT_EQ(waves(256, 2, "gfx1100:warp64"), 2);
  Settings settings = kernel(R"("min_blocks": 2, "waves_per_simd": 5)", "gfx90a");
  EXPECT_EQ(settings.value<int>("k.waves_per_simd"), 5);
  EXPECT_EQ(settings.set("k.waves_per_simd", 0).value<int>("k.waves_per_simd"), 2);
}

TEST(MaxRegisters, ComesFromTheDefaultsASelectorOrAnOverride) {
  const auto limit = [](const Settings& settings) { return params::resolve(settings).kernels[0].max_registers; };
  EXPECT_EQ(limit(kernel("")), 0);
  EXPECT_EQ(limit(kernel("").set("k.max_registers", 40)), 40);
  EXPECT_EQ(limit(kernel(R"("threads": 512, "max_registers": "32768 / threads")")), 64);
  const std::string_view site = R"({"set": {"k.max_registers": 48}, "targets": {"hip": {"k.max_registers": 96}}})";
  EXPECT_EQ(limit(kernel("", "sm_90").apply_text(site, "site.json")), 48);
  EXPECT_EQ(limit(kernel("", "gfx90a").apply_text(site, "site.json")), 96);
  EXPECT_EQ(limit(kernel("", "cpu").apply_text(site, "site.json")), 0);
}

TEST(MaxRegisters, KeepsToItsRangeOrIsZero) {
  Settings settings = kernel(R"("max_registers": {"default": 64, "min": 32, "max": 128, "step": 8, "tune": true})");
  EXPECT_TRUE(settings.parameter("k.max_registers").tune);
  EXPECT_EQ(objection(settings.set("k.max_registers", 0)), "");
  EXPECT_THAT(refusal([&] { settings.set("k.max_registers", 136).check(); }), HasSubstr("its maximum is 128"));
  EXPECT_THAT(refusal([&] { kernel("").set("k.max_registers", -1).check(); }), HasSubstr("k.max_registers = -1"));
}

TEST(MaxRegisters, IsListedOnlyWhereSomethingNamesIt) {
  EXPECT_THAT(values_of(kernel("")), Not(HasSubstr("max_registers")));
  EXPECT_THAT(values_of(kernel("").set("k.max_registers", 40)), HasSubstr("k.max_registers int 40"));
}

TEST(MaxRegisters, LeavesAConstantOfThatNameAlone) {
  const Settings settings = kernel(R"("constants": {"max_registers": 300})").set("k.max_registers", 400);
  EXPECT_EQ(params::resolve(settings).kernels[0].max_registers, 0);
  EXPECT_EQ(params::resolve(settings).kernels[0].constants.at(0).value, Value(400));
}

TEST(MaxRegisters, StaysOutOfTheWrapper) {
  const Settings settings = kernel(R"("max_registers": 64, "asserts": ["max_registers * threads <= 65536"])");
  EXPECT_THAT(emit::wrapper(emit::View(settings, {0})), Not(HasSubstr("max_registers")));
  EXPECT_THAT(objection(Settings(settings).set("k.threads", 1024).set("k.max_registers", 72)),
              HasSubstr("assert failed"));
}

TEST(Bounds, ARangeIsEvaluatedForTheTarget) {
  const Parameter threads = sample("gfx90a").parameter("find.threads");
  EXPECT_EQ(threads.min, Value(64));
  EXPECT_EQ(threads.step, 64);
  EXPECT_TRUE(threads.tune);
  EXPECT_EQ(objection(sample("sm_90").set("find.threads", 96)), "");
  EXPECT_THAT(objection(sample("gfx90a").set("find.threads", 96)), HasSubstr("steps of 64 (warp_size) from 64"));
  EXPECT_THAT(objection(sample().set("neighbours", "11 * unroll")),
              HasSubstr("neighbours = 44, but its maximum is 40"));
}

TEST(Bounds, BlocksWaitForTheDevice) {
  Settings settings =
      kernel(R"("min_blocks": 2, "blocks": {"default": "min_blocks * sm_count", "values": [0, "2 * sm_count"]})");
  EXPECT_EQ(settings.parameter("k.blocks").value, std::nullopt);
  EXPECT_THAT(settings.parameter("k.blocks").values, ElementsAre(Value(0), Value("2 * sm_count")));
  EXPECT_EQ(params::blocks_for(settings, 0, 132), 264);
  EXPECT_THROW((void)params::blocks_for(Settings(settings).set("k.blocks", 7), 0, 132), InputError);
  EXPECT_EQ(params::blocks_for(settings.set("k.blocks", 0), 0, 132), 0);
}

TEST(Bounds, ZeroUnsetsASettingWhateverItsRange) {
  Settings settings = kernel(R"("min_blocks": {"default": 2, "min": 1, "max": 4}, "blocks": {"min": 8},
                                "waves_per_simd": {"values": [4, 8]})",
                             "gfx90a");
  EXPECT_EQ(objection(settings), "") << "a converted waves_per_simd was not chosen from the list";
  EXPECT_EQ(objection(settings.set("k.min_blocks", 0)), "");
  EXPECT_THROW(settings.set("k.min_blocks", 5), InputError);
}

TEST(Shapes, CanBeSetWholeOrByExtent) {
  Settings settings = sample();
  const auto shape = [&] { return params::resolve(settings).kernels[3].threads; };
  settings.set("blur.threads.y", 4);
  EXPECT_THAT(shape(), ElementsAre(32, 4, 1));
  EXPECT_EQ(settings.value<int>("blur.threads"), 128);
  settings.set("blur.threads", std::vector{8, 4, 2});
  EXPECT_THAT(shape(), ElementsAre(8, 4, 2));
  settings.apply_text(R"({"set": {"blur": {"threads": {"z": 3}}}})");
  EXPECT_EQ(settings.parameter("blur.threads").value, Value(std::vector{8, 4, 3}));
  settings.set("blur.threads", 64);
  EXPECT_THAT(shape(), ElementsAre(64, 1, 1));
  EXPECT_THROW(settings.set("blur.threads", std::vector{1, 1, 1, 1}), InputError);
}

TEST(Shapes, EachExtentAndTheProductHaveTheirOwnRange) {
  Settings settings = kernel(R"("threads": {"max": 256, "default": [{"default": 32, "values": [16, 32], "tune": true},
                                                                     4, {"default": 2, "fixed": true}]})");
  EXPECT_TRUE(settings.parameter("k.threads.x").tune);
  EXPECT_THROW(settings.set("k.threads", std::vector{8, 4, 2}), InputError);
  EXPECT_THROW(settings.set("k.threads", std::vector{16, 4}), InputError);
  EXPECT_EQ(objection(settings.set("k.threads", std::vector{16, 8, 2})), "");
  EXPECT_THAT(objection(settings.set("k.threads.x", 32)), HasSubstr("k.threads = [32, 8, 2], but its maximum is 256"));

  Settings listed = kernel(R"("threads": {"default": [32, 8], "values": [[32, 8], [16, 16]], "tune": true})");
  EXPECT_EQ(objection(listed.set("k.threads", listed.parameter("k.threads").values[1])), "");
  EXPECT_THROW(listed.set("k.threads", std::vector{8, 32}), InputError);
}

} // namespace
} // namespace kiln::testing
