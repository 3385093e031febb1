#include "tools/bench/memory/layout.hpp"

#include "tests/support/support.hpp"
#include "tools/bench/memory/results.hpp"

namespace kiln::testing {
namespace {

using ::testing::FieldsAre;

constexpr std::uint64_t gib = 1 << 30;

bench::Layout layout_of(const bench::LayoutFlags& flags) {
  return plan_layout(flags, {.name = "a GPU", .target = "sm_90"}, 16 * gib);
}

TEST(BenchNumbers, TakeUnitsAsPeopleWriteThem) {
  EXPECT_EQ(bench::parse_bytes("4096", "--size"), 4096);
  EXPECT_EQ(bench::parse_bytes("1.5 GiB", "--size"), gib * 3 / 2);
  EXPECT_EQ(bench::parse_bytes("2g", "--size"), 2 * gib);
  EXPECT_EQ(bench::parse_bytes("2GB", "--size"), 2'000'000'000);
  EXPECT_EQ(bench::parse_count("50M", "--nonzeros"), 50'000'000);
  EXPECT_EQ(bench::parse_count("5e7", "--nonzeros"), 50'000'000);
  for (const char* bad : {"", "G", "-1G", "1,5G", "1X", "nan", "1e30", "2GG"})
    EXPECT_THROW((void)bench::parse_bytes(bad, "--size"), InputError) << bad;
}

TEST(BenchNumbers, SpreadIsMinimumMedianAndMaximum) {
  EXPECT_THAT(bench::spread_of({9, 1, 4, 2}), FieldsAre(1, 3, 9));
  EXPECT_EQ(bench::giga_per_second(3e9, 500), 6);
}

TEST(MemoryLayout, TakesHalfOfWhatIsFreeInEightChunks) {
  const auto layout = layout_of({});
  EXPECT_EQ(layout.bytes, 8 * gib);
  ASSERT_THAT(layout.chunks, SizeIs(8));
  EXPECT_THAT(layout.chunks.back(), FieldsAre(7 * gib, gib));
}

TEST(MemoryLayout, TakesAShareOfWhatIsFreeButLeavesRoomForCode) {
  EXPECT_EQ(layout_of({.size = "25%"}).bytes, 4 * gib);
  EXPECT_EQ(layout_of({.size = "0.25"}).bytes, 4 * gib);
  EXPECT_EQ(layout_of({.size = "100%"}).bytes, 16 * gib - gib / 8);
}

TEST(MemoryLayout, KeepsARemainderAsAShorterChunk) {
  EXPECT_THAT(layout_of({.size = "3G", .chunk_size = "2G"}).chunks,
              ElementsAre(FieldsAre(0, 2 * gib), FieldsAre(2 * gib, gib)));
}

TEST(MemoryLayout, PlacesListedChunks) {
  const auto layout = layout_of({.chunks = {"4G:1G,0:1000", "1G:2G"}});
  EXPECT_EQ(layout.bytes, 5 * gib);
  EXPECT_THAT(layout.chunks, ElementsAre(FieldsAre(4 * gib, gib), FieldsAre(0, 768), FieldsAre(gib, 2 * gib)));
}

TEST(MemoryLayout, RefusesWhatCannotBe) {
  const std::vector<std::pair<bench::LayoutFlags, std::string>> cases{
      {{.size = "17G"}, "17 GiB of memory were asked for, but a GPU has 16 GiB free"},
      {{.chunks = {"16G:1G"}}, "has 16 GiB free"},
      {{.chunk_size = "20G"}, "has 16 GiB free"},
      {{.size = "150%"}, "up to 100%"},
      {{.size = "8"}, "takes a unit"},
      {{.size = "1G", .chunk_size = "2G"}, "more than --size"},
      {{.size = "8G", .chunk_size = "1K"}, "the limit is 4096"},
      {{.chunks = {"0:2G,1G:2G"}}, "overlaps"},
      {{.chunks = {"1G"}}, "START:SIZE"},
      {{.size = "1G", .chunks = {"1G:1G"}}, "beyond --size"},
      {{.chunk_size = "1G", .chunks = {"0:1G"}}, "not both"}};
  for (const auto& bad : cases)
    EXPECT_THAT(thrown<InputError>([&] { return layout_of(bad.first); }).what(), HasSubstr(bad.second));
}

TEST(MemoryLayout, CountsBlocks) {
  EXPECT_EQ(bench::parse_blocks("all", 132, 4), std::nullopt);
  EXPECT_EQ(bench::parse_blocks("one", 132, 4), 1);
  EXPECT_EQ(bench::parse_blocks("share", 132, 4), 33);
  EXPECT_EQ(bench::parse_blocks("share", 2, 4), 1);
  EXPECT_EQ(bench::parse_blocks("50%", 132, 4), 66);
  EXPECT_EQ(bench::parse_blocks("1000", 132, 4), 1000);
  for (const char* bad : {"0", "-1", "many", ""})
    EXPECT_THROW((void)bench::parse_blocks(bad, 132, 4), InputError) << bad;
}

TEST(MemoryResults, FlagOnlyAChunkThatIsSteadilySlowerThanThoseOfItsSize) {
  const auto chunk = [](std::uint64_t size, double median, double best) {
    return bench::ChunkResult{.chunk = {0, size}, .rate = bench::Spread{median, median, best}};
  };
  std::vector chunks{chunk(gib, 100, 101), chunk(gib, 90, 92),   chunk(gib, 97, 98),     chunk(gib, 90, 105),
                     chunk(gib, 101, 102), chunk(gib, 100, 100), chunk(gib / 64, 20, 20)};
  flag_slow_chunks(chunks, 0.05);
  std::vector<int> slow(chunks.size());
  std::ranges::transform(chunks, slow.begin(), &bench::ChunkResult::slow);
  EXPECT_THAT(slow, ElementsAre(false, true, false, false, false, false, false));
}

} // namespace
} // namespace kiln::testing
