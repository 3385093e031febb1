#include "tests/integration/launches/suite/fixture.hpp"
#include "tools/bench/launch/allocations.hpp"

#include <kiln/bundle.hpp>
#include <kiln/selftest.hpp>

#include <fmt/format.h>

namespace kiln::testing {
namespace {

using ::testing::Each;

INSTANTIATE_TEST_SUITE_P(On, Launches, ::testing::Values(Backend::cuda, Backend::hip, Backend::cpu),
                         [](const auto& backend) { return std::string(name_of(backend.param)); });

TEST_P(Launches, ACooperativeGridIsWhatFitsAtOnce) {
  const Module module =
      module_of(program_of(R"("k": {"source": "k.cu", "threads": 64, "cooperative": true})", syncing_kernel));
  const auto k = module.kernel<void(int, int*, int*)>("k");
  const std::int64_t most = k.blocks(automatic())[0];
  EXPECT_EQ(most, GetParam() == Backend::cpu ? 1 : k.resident_blocks() * device().info().multiprocessors);
  const Buffer marks(device(), std::vector<int>(most));
  const Buffer sums(device(), std::vector<int>(most));
  k.launch(automatic(), {}, 3, marks, sums);
  EXPECT_THAT(sums.download(), Each(3 * most));
  EXPECT_THAT(
      refusal_of([&] { k.launch(blocks(most, 2), {}, 3, marks, sums); }),
      AllOf(HasSubstr(fmt::format("has {} blocks", 2 * most)), HasSubstr(fmt::format("runs {} at once", most))));
}

TEST_P(Launches, ALaunchMayChooseItsBlockWithinTheBound) {
  const Module module = module_of(program_of(
      R"("k": {"source": "k.cu", "threads": 128, "items_per_thread": 2, "threads_at_launch": true}, "j": {"source": "k.cu"})",
      R"(
    __global__ void KILN_BOUNDS(P::k) k(unsigned* counts) {
      __shared__ unsigned here;
      here = 0;
      __syncthreads();
      atomicAdd(&here, 1 + threadIdx.z);
      __syncthreads();
      counts[blockIdx.x] = here;
    }
    __global__ void j() {})"));
  const auto k = module.kernel<void(unsigned*)>("k");
  const auto counts_of = [&](const Grid& grid) {
    const Buffer<unsigned> counts(device(), k.blocks(grid)[0]);
    k.launch(grid, {}, counts);
    return counts.download();
  };
  EXPECT_THAT(counts_of(cover(500)), ElementsAre(128, 128));
  EXPECT_THAT(counts_of(cover(201).with_threads(50)), ElementsAre(50, 50, 50));
  EXPECT_THAT(counts_of(blocks(1).with_threads(4, 3, 2).with_priority(-1).with_overlap()), ElementsAre(36));
  for (const Grid& grid : {blocks(1).with_threads(129), blocks(1).with_threads(0), blocks(1).with_threads(16, 9),
                           blocks(1).with_threads(1LL << 32, 1LL << 32)})
    EXPECT_THAT(refusal_of([&] { return k.blocks(grid); }), HasSubstr("k.threads = 128"));
  EXPECT_THAT(refusal_of([&] { return module.inspect("j").blocks(blocks(1).with_threads(32)); }),
              HasSubstr("threads_at_launch"));
}

TEST_P(Launches, AnOverlappingKernelSeesWhatThePreviousOneWrote) {
  const Module module = module_of(program_of(R"("k": {"source": "k.cu", "threads": 1, "carveout": 50})", R"(
    #include <kiln/device.hpp>
    __global__ void k(unsigned* x) {
      kiln::let_next_kernel_start();
      kiln::wait_for_previous_kernel();
      unsigned value = *x;
      for (int i = 0; i < 2000; ++i) value = value * 3 + (value >> 5);
      *x = value;
    })"));
  const auto k = module.kernel<void(unsigned*)>("k");
  const Stream stream = device().stream();
  const auto after_many = [&](const Grid& grid) {
    const Buffer x(device(), std::vector{1U});
    for (int i = 0; i < 50; ++i) k.launch(grid, stream, x);
    return x.download(stream);
  };
  EXPECT_EQ(after_many(blocks(1).with_overlap()), after_many(blocks(1)));
}

TEST_P(Launches, AVariableHasAnAddressAndTakesQueuedWrites) {
  const Module module = module_of(program_of(R"("k": {"source": "k.cu"}, "j": {"source": "k.cu", "math": "fast"})",
                                             "__constant__ int gain[2];\n__global__ void k(int* o) { *o = gain[1]; }\n"
                                             "__global__ void j(int* o) { *o = gain[0]; }"));
  const Stream stream = device().stream();
  module.queue_write("gain", std::array{4, 5}, stream);
  EXPECT_THAT((module.read<std::array<int, 2>>("gain", stream)), ElementsAre(4, 5));
  EXPECT_THAT(refusal_of([&] { module.queue_write("gain", 1); }), HasSubstr("has 8 bytes"));
  EXPECT_THAT(refusal_of([&] { return module.variable("gain"); }), HasSubstr("'k:gain' or 'j:gain'"));

  const Variable gain = module.variable("k:gain");
  EXPECT_EQ(gain.bytes, 8);
  device().upload(gain.address, std::array{6, 7}.data(), gain.bytes);
  const Buffer<int> out(device(), 1);
  module.kernel<void(int*)>("k").launch(blocks(1), {}, out);
  EXPECT_THAT(out.download(), ElementsAre(7));
  EXPECT_THAT(module.native(), ElementsAre(module.inspect("k").native_module(), module.inspect("j").native_module()));
  EXPECT_EQ(module.inspect("k").native() == nullptr, GetParam() == Backend::cpu);
}

const std::string cluster_kernel = R"(
#include <cooperative_groups.h>
__global__ void DIMS k(unsigned* out) {
  const auto cluster = cooperative_groups::this_cluster();
  __shared__ unsigned mine;
  mine = blockIdx.x;
  cluster.sync();
  const unsigned next = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
  out[blockIdx.x] = next;
})";

Program cluster_program(const std::string& entry, const std::string& top) {
  return program_of(R"("k": {"source": "k.cu", "threads": 32)" + entry + "}", top + cluster_kernel);
}

TEST_F(OnAGpuWithClusters, CoverRoundsToWholeClustersWhoseBlocksShareMemory) {
  const Device device = Device::gpu();
  for (const Program& program :
       {cluster_program(R"(, "cluster": [2, 1, 1])", "#define DIMS\nstatic_assert(P::k::cluster_x == 2);"),
        cluster_program("", "#define DIMS __cluster_dims__(2)")}) {
    const auto k = device.compile_and_load(Settings(program, device.target())).kernel<void(unsigned*)>("k");
    const Buffer<unsigned> out(device, 4);
    k.launch(cover(65), {}, out);
    EXPECT_THAT(out.download(), ElementsAre(1, 0, 3, 2));
    EXPECT_THAT(refusal_of([&] { k.launch(blocks(3), {}, out); }),
                HasSubstr("3 blocks in x, which are no whole clusters of 2"));
  }
}

TEST_F(OnAGpuWithClusters, ALargeCooperativeClusterRunsFromABundleAndAllocatesNothing) {
  const Device device = Device::gpu();
  Settings settings(
      program_of(
          R"("k": {"source": "k.cu", "threads": 64, "cooperative": true, "cluster": 2, "threads_at_launch": true})",
          syncing_kernel),
      device.target());
  settings.set("k.cluster", device.info().target == "sm_90" ? 16 : 8);
  const Scratch scratch;
  write_bundle(scratch / "b", std::array{compile(settings)});
  const Module module = device.compile_and_load(settings, {.cache = {.enabled = false}, .bundles = {scratch / "b"}});
  EXPECT_TRUE(module.image().kernel("k").cached);
  const auto k = module.kernel<void(int, int*, int*)>("k");
  const Grid grid = automatic().with_threads(32).with_priority(-1);
  const std::int64_t most = k.blocks(grid)[0];
  EXPECT_EQ(most % k.value<int>("cluster"), 0);
  const Buffer marks(device, std::vector<int>(most));
  const Buffer sums(device, std::vector<int>(most));
  k.launch(grid, {}, 1, marks, sums);
  const std::size_t before = benchmarks::allocations();
  k.launch(grid, {}, 2, marks, sums);
  EXPECT_EQ(benchmarks::allocations(), before);
  EXPECT_THAT(sums.download(), Each(3 * most));
}

TEST_F(OnAGpuWithClusters, TheBlocksSettingIsNeverRounded) {
  const Device device = Device::gpu();
  const Program program = program_of(R"("k": {"source": "k.cu", "cluster": 2, "blocks": 3})", "__global__ void k() {}");
  const KernelBase k = device.compile_and_load(Settings(program, device.target())).inspect("k");
  EXPECT_THAT(refusal_of([&] { return k.blocks(automatic()); }), HasSubstr("k.blocks = 3"));
}

std::vector<std::string> errors_of(const Program& program, const char* target) {
  std::vector<std::string> errors;
  for (const selftest::Finding& finding : selftest::run(program, {.targets = {Target(target)}}).findings)
    if (finding.level == Level::error) errors.push_back(finding.rule + ": " + finding.message);
  return errors;
}

TEST_F(Nvrtc, AClusterThatTheSourceContradictsIsAnError) {
  const Program program = cluster_program(R"(, "cluster": 4)", "#define DIMS __cluster_dims__(2)");
  EXPECT_THAT(errors_of(program, "sm_90"),
              ElementsAre("bounds: k.cluster = [4, 1, 1], but the source declares __cluster_dims__(2, 1, 1)"));
  EXPECT_THROW((void)pack_bundle(std::array{compile(Settings(program, Target("sm_90")))}), DeviceError);
}

class GridSync : public ::testing::TestWithParam<std::tuple<const char*, const char*>> {};
INSTANTIATE_TEST_SUITE_P(With, GridSync,
                         ::testing::Combine(::testing::Values("sm_90", "gfx90a"), ::testing::Values("rtc", "full")));

TEST_P(GridSync, WithoutTheKeyIsASelftestErrorOfThatKernelAlone) {
  const auto [target, compiler] = GetParam();
  KILN_SKIP_IF(compiler == std::string("full") ? why_no_full_compiler(Target(target).backend())
                                               : why_no_compiler(Target(target).backend()));
  const Program program = program_of(R"(
    "calls": {"source": "k.cu"},
    "allowed": {"source": "k.cu"}, // kiln: allow grid-sync
    "declared": {"source": "k.cu", "cooperative": true},
    "ranks": {"source": "k.cu"})",
                                     R"(
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __device__ __attribute__((noinline)) void wait() { cg::this_grid().sync(); }
    __global__ void calls() { wait(); }
    __global__ void allowed() { wait(); }
    __global__ void declared() { cg::this_grid().sync(); }
    __global__ void ranks(unsigned* o) { atomicAdd(o + cg::this_grid().thread_rank(), 1); cg::sync(cg::this_thread_block()); })",
                                     fmt::format(R"("compiler": "{}", )", compiler));
  EXPECT_THAT(errors_of(program, target), ElementsAre(StartsWith("grid-sync: calls synchronises its grid")));
}

TEST(GridSyncOnTheCpu, WithoutTheKeyDoesNotCompile) {
  EXPECT_THAT(errors_of(program_of(R"("k": {"source": "k.cu"})", syncing_kernel), "cpu"),
              ElementsAre(HasSubstr("cooperative")));
}

} // namespace
} // namespace kiln::testing
