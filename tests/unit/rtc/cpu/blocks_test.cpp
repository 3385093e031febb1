#include "tests/unit/rtc/cpu/fixture.hpp"

#include <numeric>
#include <thread>

namespace kiln::testing {
namespace {

using ::testing::Each;

std::vector<int> counting(int count) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

std::vector<int> rotated_by_three(std::vector<int> values) {
  for (auto block = values.begin(); block != values.end(); block += 1024) std::rotate(block, block + 3, block + 1024);
  return values;
}

TEST_P(CpuKernels, EveryThreadOfEveryBlockRunsOnce) {
  EXPECT_THAT(run("visit", blocks(7, 11, 13), std::vector<int>(7 * 11 * 13 * 30)), Each(1));
}

TEST_P(CpuKernels, AGridMayHaveMoreThreadsThanAnIntHolds) {
  EXPECT_THAT(run("last_of_wide_grid", blocks(2'200'000), {0}), ElementsAre(2'200'000));
}

TEST_P(CpuKernels, BarriersOrderTheSharedMemoryOfEachBlock) {
  EXPECT_EQ(run("rotate", blocks(9), counting(9 * 1024)), rotated_by_three(counting(9 * 1024)));
}

TEST_P(CpuKernels, ABarrierPublishesWritesThroughARestrictPointer) {
  EXPECT_THAT(run("rotate_global", blocks(1), {4}), ElementsAre(5));
}

TEST_P(CpuKernels, ThreadsThatReturnedDoNotCountAndNoneRunsTwice) {
  EXPECT_THAT(run("sometimes_wait", blocks(23, 29), std::vector<int>(23 * 29 * 100)), Each(1));
}

TEST_P(CpuKernels, BarriersCountTheirPredicates) { EXPECT_NO_THROW(run("vote_at_barrier", blocks(3))); }

TEST_P(CpuKernels, AllExternSharedArraysAreOneAndApartFromStaticOnes) {
  EXPECT_NO_THROW(run("dynamic_arrays", blocks(8)));
}

TEST_P(CpuKernels, AThreadThatPollsLetsTheOthersRun) {
  EXPECT_THAT(run("hand_down", blocks(1), {0}), ElementsAre(100));
}

TEST_P(CpuKernels, AThreadHasAsMuchLocalMemoryAsOnAGpu) { EXPECT_NO_THROW(run("deep_stack", blocks(2))); }

TEST_P(CpuKernels, SeveralThreadsLaunchAtOnce) {
  std::vector<std::jthread> threads;
  for (int count = 1; count <= 4; ++count)
    threads.emplace_back([this, count] {
      for (int round = 0; round < 5; ++round) {
        EXPECT_EQ(run("rotate", blocks(count), counting(count * 1024)), rotated_by_three(counting(count * 1024)));
        device().synchronize();
      }
    });
}

TEST_P(CpuKernels, ShufflesKeepToTheirSegments) { EXPECT_NO_THROW(run("shuffles", blocks(2))); }

TEST_P(CpuKernels, VotesSeeEveryLane) { EXPECT_NO_THROW(run("votes", blocks(2))); }

TEST_P(CpuKernels, DivergentLanesFormTheirOwnGroupsAndMeetAgain) { EXPECT_NO_THROW(run("divergence", blocks(2))); }

TEST_P(CpuKernels, CooperativeGroupsCoverBlocksAndTiles) { EXPECT_NO_THROW(run("groups", blocks(2))); }

} // namespace
} // namespace kiln::testing
