#include "rtc/image/staleness.hpp"
#include "src/params/resolved.hpp"
#include "tests/compatibility/cases/stored.hpp"

#include <kiln/tune.hpp>

struct Cell {
  int count;
  float weight;
};

namespace kiln::testing {
namespace {

class Stored11 : public Stored {
protected:
  Stored11() : Stored("1.1") {}

  /// What each kernel that all targets have writes.
  static std::vector<int> results_of(const Device& device, const Module& module) {
    const Buffer<Cell> cell(device, 1);
    module.kernel<void(Cell*)>("late").launch(blocks(1), {}, cell);
    const Buffer<int> out(device, 4);
    module.kernel<void(int*)>("linked").launch(blocks(1), {}, out.data());
    module.kernel<void(int*)>("full").launch(blocks(1), {}, out.data() + 1);
    module.instance<void(int*)>("put", {type<int>, 2}).launch(blocks(1).with_threads(5), {}, out.data() + 2);
    module.kernel<void(int*)>("together").launch(automatic(), {}, out.data() + 3);
    std::vector<int> results = out.download();
    results.push_back(cell.download()[0].count);
    return results;
  }
};

TEST_F(Stored11, DefaultsAndOverridesGiveEverySetting) {
  const std::vector<std::string> names{"choice", "late.threads", "full.carveout", "together.cooperative",
                                       "grouped.cluster"};
  EXPECT_EQ(values_of(defaults("sm_90"), names),
            "choice=3 late.threads=128 full.carveout=50 together.cooperative=true grouped.cluster=2 ");
  EXPECT_EQ(values_of(at_site("sm_90"), names),
            "choice=3 late.threads=256 full.carveout=25 together.cooperative=true grouped.cluster=4 ");
  const Settings cpu = at_site("cpu");
  EXPECT_EQ(cpu.value<int>("choice"), 4);
  EXPECT_EQ(params::tuned_records(cpu).at(0).source, rtc::source_digest(cpu));
}

TEST_F(Stored11, BundleServesEveryGpuKernelWithoutTheLibrarysHeaders) {
  std::filesystem::remove_all(release / "sample/library");
  const Image cuda = from_bundle(at_site("sm_90"));
  EXPECT_EQ(cuda.compiler(), "NVRTC 13.0 and nvcc 13.0");
  EXPECT_THAT(cuda.kernels(), SizeIs(7));
  EXPECT_EQ(cuda.kernel("late").resources.min_blocks, 2);
  const Image hip = from_bundle(at_site("gfx90a"));
  EXPECT_THAT(hip.kernels(), SizeIs(6));
  for (const Image& image : {cuda, hip}) {
    EXPECT_EQ(image.kernel("late").resources.max_threads, 256);
    EXPECT_EQ(image.kernel("put<float, 3>").signature, "void(float*)");
    image.check_type<Cell>();
    EXPECT_THROW(image.check_type<int>("Cell"), InputError);
  }
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(Stored11, BundleTakesAnotherLateBound) {
  const Image image = from_bundle(at_site("sm_90").set("late.threads", 64));
  EXPECT_EQ(image.kernel("late").resources.max_threads, 64);
}

TEST_F(Stored11, BundleRunsOnTheCpu) {
  KILN_SKIP_IF(why_no_cpu_sample());
  const Device device = Device::cpu();
  EXPECT_THAT(results_of(device, device.load(from_bundle(at_site("cpu")))), ElementsAre(42, 7, 10, 1, 2564));
}

TEST_F(Stored11, BundleRunsOnAGpuOfItsTarget) {
  KILN_SKIP_IF(why_no_gpu_sample());
  const Device device = Device::gpu();
  const Module module = device.load(from_bundle(at_site("sm_90").set("late.threads", 64)));
  EXPECT_THAT(results_of(device, module), ElementsAre(42, 7, 10, 1, 643));
  const Buffer<int> blocks_run(device, 1);
  module.kernel<void(int*)>("grouped").launch(cover(1), {}, blocks_run);
  EXPECT_THAT(blocks_run.download(), ElementsAre(4));
}

TEST_F(Stored11, BaselineGivesEveryFigure) { expect_whole_baseline(); }

TEST_F(Stored11, JournalOfAFigureResumesWithoutRepeatingItsTrials) {
  const Device device = Device::cpu();
  adopt_journal(device);
  std::set<int> measured;
  const auto cost = [&](const Module& module, double /*milliseconds*/) {
    measured.insert(module.settings().value<int>("choice"));
    return 100.0;
  };
  const TuneResult stored = tune(device, defaults("cpu"), {.run = [](const Module&) {}, .figure = cost},
                                 {.parameters = {"choice"},
                                  .evaluations = 4,
                                  .strategy = TuneStrategy::exhaustive,
                                  .journal = release / "sample/journal",
                                  .objective = "cost",
                                  .flush_cache = true});
  EXPECT_THAT(measured, ::testing::IsSubsetOf({3}));
  EXPECT_THAT(stored.trials, SizeIs(4));
  EXPECT_EQ(stored.best.at("choice"), Value(4));
  EXPECT_EQ(stored.best_milliseconds, 2);
}

} // namespace
} // namespace kiln::testing
