#include "tests/integration/conformance/suite/fixture.hpp"
#include "tools/bench/launch/allocations.hpp"

#include <bit>

namespace kiln::testing {
namespace {

using ::testing::Each;
using Fill = Kernel<void(int*, int)>;

template <class K, class... Arguments>
concept Launches = requires(K kernel, Arguments... arguments) { kernel.launch(blocks(1), {}, arguments...); };

static_assert(Launches<Kernel<void(float*, float)>, float*, float>);
static_assert(Launches<Kernel<void(const float*, double, long)>, Buffer<float>&, double, int>);
static_assert(!Launches<Kernel<void(float*, float)>, float*, double>, "a double is not a float");
static_assert(!Launches<Kernel<void(float*, float)>, float*>, "too few");
static_assert(!Launches<Kernel<void(float*, float)>, const float*, float>, "loses const");
static_assert(!Launches<Fill, int*, std::size_t>, "may not fit");
static_assert(!Launches<Fill, Buffer<float>&, int>, "another element type");

TEST_P(Running, CoverReachesEveryItemAndNoMore) {
  const Fill fill = module().kernel<void(int*, int)>("fill");
  for (const int count : {1, 63, 64, 65, 10'000}) {
    Buffer<int> out(device(), count + 1);
    out.fill_bytes(0xff);
    fill.launch(cover(count), {}, out, count);
    std::vector<int> expected = filled(count);
    expected.push_back(-1);
    EXPECT_EQ(out.download(), expected);
    EXPECT_THAT(fill.blocks(cover(count)), ElementsAre((count + 63) / 64, 1, 1));
  }
}

TEST_P(Running, CoverDividesByThreadsAndItemsInThreeDimensions) {
  const auto visit = module().kernel<void(int*, int, int, int)>("visit");
  Buffer<int> cells(device(), 49 * 17 * 5);
  cells.fill_bytes(0);
  visit.launch(cover(49, 17, 5), {}, cells, 49, 17, 5);
  EXPECT_THAT(cells.download(), Each(1));
  EXPECT_THAT(visit.blocks(cover(49, 17, 5)), ElementsAre(3, 3, 3));
  EXPECT_THAT(visit.blocks(cover(48, 16, 4)), ElementsAre(2, 2, 2));
}

TEST_P(Running, CoverTakesMoreItemsThanAnIntHolds) {
  EXPECT_THAT(module().inspect("fill").blocks(cover(std::size_t{3} << 30U)), ElementsAre(3 << 24, 1, 1));
}

TEST_P(Running, AnEmptyGridLaunchesNothing) {
  const auto bump = module().kernel<void(int)>("bump");
  for (const Grid& grid : {cover(0), cover(5, 0), blocks(0), blocks(2, 2, 0)}) bump.launch(grid, {}, 1);
  EXPECT_EQ(module().read<unsigned>("counter"), 0U);
}

TEST_P(Running, AnExplicitGridArrivesAsGiven) {
  const Buffer<checks::Shape> out(device(), 1);
  module().kernel<void(checks::Shape*)>("shape").launch(blocks(4, 3, 2), {}, out);
  const checks::Shape seen = out.download().front();
  EXPECT_THAT(seen.blocks, ElementsAre(4, 3, 2));
  EXPECT_THAT(seen.threads, ElementsAre(128, 1, 1));
}

TEST_P(Running, TheAutomaticGridIsBlocksElseMinBlocksElseFullOccupancy) {
  const int multiprocessors = device().info().multiprocessors;
  const int resident = module().inspect("shape").resident_blocks();
  EXPECT_GE(resident, 1);
  const std::map<std::string, int> expected{{"shape_counted", 3 * multiprocessors + 1},
                                            {"shape_resident", 2 * multiprocessors},
                                            {"shape", resident * multiprocessors}};
  for (const auto& [name, count] : expected) {
    const Buffer<checks::Shape> out(device(), 1);
    const auto kernel = module().kernel<void(checks::Shape*)>(name);
    kernel.launch(automatic(), {}, out);
    EXPECT_THAT(out.download().front().blocks, ElementsAre(count, 1, 1)) << name;
    EXPECT_EQ(kernel.value<int>("blocks"), count) << name;
  }
}

TEST_P(Running, AnImpossibleGridIsRefusedWithTheLimit) {
  const auto bump = module().kernel<void(int)>("bump");
  const auto refusal = [&](const Grid& grid) { return thrown<InputError>([&] { bump.launch(grid, {}, 1); }); };
  EXPECT_THAT(refusal(cover(-5)).what(), HasSubstr("cannot launch bump: its grid has an extent of -5 in x"));
  EXPECT_THAT(refusal(blocks(1, 1LL << 32)).what(), AllOf(HasSubstr("4294967296 blocks in y"), HasSubstr("allows")));
  EXPECT_THAT(refusal(cover(~0ULL)).diagnostic().kernels, ElementsAre("bump"));
  EXPECT_EQ(module().read<unsigned>("counter"), 0U);
}

TEST_P(Running, ArgumentsOfEverySizeAndAlignmentArrive) {
  using checks::Hit, checks::Mixed, checks::Wide;
  const auto mixed =
      module().kernel<void(signed char, double, short, Wide, bool, const Hit*, std::uint64_t, Mixed*)>("mixed");
  const Buffer hit(device(), std::vector<Hit>{{1.5F, -2.5F, 151}});
  const Buffer<Mixed> out(device(), 1);
  mixed.launch(blocks(1), {}, std::int8_t{-7}, 0.1, short{-300}, Wide{{1, 2, 3, 4}}, true, hit, ~0ULL - 1, out);
  const Mixed seen = out.download().front();
  EXPECT_EQ(std::tuple(seen.tiny, seen.real, seen.small, seen.flag, seen.large),
            std::tuple(-7, 0.1, -300, true, ~0ULL - 1));
  EXPECT_THAT(seen.wide.values, ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(std::tuple(seen.hit.y, seen.hit.z, seen.hit.row), std::tuple(1.5F, -2.5F, 151));
}

TEST_P(Running, TemplateExternCAndStaticKernelsLaunch) {
  EXPECT_EQ(result_of(module().kernel<void(long*, long)>("typed"), 1L << 40), 1L << 41);
  EXPECT_EQ(result_of(module().kernel<void(float*, float)>("plain_c"), 2.5F), 2.5F);
  EXPECT_EQ(result_of(module().kernel<void(int*)>("local")), 42);
}

TEST_P(Running, TheHostReadsWhatTheKernelHasBakedIn) {
  const auto kernel = module().kernel<void(checks::Baked*, int)>("baked");
  const checks::Baked seen = result_of(kernel, 2);
  EXPECT_EQ(std::tuple(seen.factor, seen.items, seen.threads, seen.weight), std::tuple(3, 4, 32, 30));
  EXPECT_EQ(std::bit_cast<unsigned>(seen.tiny), 1U);
  EXPECT_EQ(kernel.value<int>("factor"), seen.factor);
  EXPECT_EQ(kernel.value<int>("items"), seen.items);
  EXPECT_EQ(kernel.value<int>("threads"), seen.threads);
  EXPECT_EQ(kernel.value<int>("warp_size"), seen.warp_size);
  EXPECT_EQ(kernel.value<int>("fill.threads"), 64);
  EXPECT_EQ(module().inspect("fill").value<int>("items"), 7);
  EXPECT_EQ(module().inspect("visit").value<int>("threads.y"), 4);
  EXPECT_THAT(thrown<InputError>([&] { return kernel.value("itmes"); }).what(), HasSubstr("did you mean 'items'"));
}

TEST_P(Running, WarpsAreAsWideAsTheBakedSize) {
  const int width = device().info().warp_size;
  EXPECT_EQ(width, image().settings().target().warp_size());
  const Buffer<int> out(device(), 2 * width);
  module().kernel<void(int*)>("warps").launch(blocks(1), {}, out);
  std::vector<int> expected(width, width - 1);
  expected.resize(out.size(), 2 * width - 1);
  EXPECT_EQ(out.download(), expected);
}

TEST_P(Running, Dynamic48KiBLaunchesBeside16StaticBytes) { expect_reversal(48 << 10, blocks(1)); }

TEST_P(Running, DynamicSharedMemoryGoesUpToTheDevicesLimitAndNoFurther) {
  const std::size_t most = device().info().max_shared_bytes - image().kernel("reverse").resources.shared_bytes;
  for (const std::size_t bytes : {std::size_t{256}, std::min<std::size_t>(100 << 10, most), most})
    expect_reversal(bytes, blocks(1).with_shared_bytes(bytes));
  const Fill reverse = module().kernel<void(int*, int)>("reverse");
  EXPECT_THAT(thrown<InputError>([&] { reverse.launch(blocks(1).with_shared_bytes(most + 1), {}, nullptr, 0); }).what(),
              AllOf(HasSubstr(std::to_string(most + 1) + " of dynamic shared memory"),
                    HasSubstr(std::to_string(device().info().max_shared_bytes))));
}

TEST_P(Running, ALaunchAllocatesNothing) {
  const auto bump = module().kernel<void(int)>("bump");
  const Stream stream = device().stream();
  // On the CPU a launch runs the kernel too, so there only the work before that is counted.
  const bool on_gpu = backend() != Backend::cpu;
  const std::size_t before = benchmarks::allocations();
  for (const Grid& grid : {cover(100), blocks(2, 2), automatic(), blocks(1).with_shared_bytes(60 << 10)})
    on_gpu ? bump.launch(grid, stream, 1) : void(bump.blocks(grid));
  EXPECT_EQ(benchmarks::allocations(), before);
  (void)module().kernel<void(int)>("bump");
  EXPECT_GT(benchmarks::allocations(), before) << "allocations are not being counted";
}

TEST_P(Running, AnUnknownKernelIsRefusedWithTheReason) {
  EXPECT_THAT(thrown<InputError>([&] { return module().inspect("fil"); }).what(), HasSubstr("did you mean 'fill'"));
  EXPECT_THAT(thrown<InputError>([&] { return module().inspect("described"); }).what(), HasSubstr("source"));
}

} // namespace
} // namespace kiln::testing
