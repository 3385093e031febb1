#include "rtc/image/staleness.hpp"
#include "src/params/resolved.hpp"
#include "tests/compatibility/cases/stored.hpp"
#include "tests/unit/rtc/tune/workload.hpp"

#include <nlohmann/json.hpp>

namespace sample {
struct Cell {
  int count;
  float weight;
};
} // namespace sample

namespace kiln::testing {
namespace {

using ::testing::Contains;
using ::testing::Pair;

class Stored10 : public Stored {
protected:
  Stored10() : Stored("1.0") {}
};

TEST_F(Stored10, DefaultsGiveEveryConstant) {
  const Settings settings = defaults("cpu");
  EXPECT_EQ(values_of(settings, {"choice", "flag", "rows", "lowest", "highest", "cut", "missing", "far", "derived"}),
            "choice=0 flag=true rows=3 lowest=-9223372036854775808 highest=18446744073709551615 cut=0.1 missing=nan "
            "far=-inf derived=36 ");
  EXPECT_EQ(values_of(settings, {"steps", "masks", "starts", "seeds", "angles", "mode", "storage"}),
            "steps=[1, 2, 3] masks=[4294967295] starts=[-5000000000] seeds=[5000000000] "
            "angles=[3.141592653589793, -0.0] mode=sorted storage=float ");
  EXPECT_THAT(settings.value<std::vector<float>>("radii"), AllOf(SizeIs(9), Contains(85.225F), Contains(1e-40F)));
  EXPECT_FALSE(settings.parameter("later").value);
  EXPECT_TRUE(settings.parameter("rows").fixed);
  const Parameter choice = settings.parameter("choice");
  EXPECT_EQ(std::tie(choice.min, choice.max, choice.step, choice.tune, choice.doc),
            std::tuple(Value(0), Value(12), 2, true, "What is tuned."));
  EXPECT_THAT(settings.notices(), IsEmpty());
  EXPECT_THAT(settings.program().selftest_targets(), ElementsAre(Target("sm_90"), Target("gfx90a"), Target("cpu")));
}

TEST_F(Stored10, DefaultsGiveEveryKernelSettingAndAssert) {
  const Settings hopper = defaults("sm_90");
  const params::Resolved& resolved = params::resolve(hopper);
  ASSERT_THAT(resolved.kernels, SizeIs(20));
  EXPECT_EQ(values_of(hopper, {"fill.threads.x", "fill.threads.y", "fill.items_per_thread.x", "fill.min_blocks",
                               "fill.shared_bytes", "fill.math", "legacy.math", "planned.threads", "m0.threads"}),
            "fill.threads.x=32 fill.threads.y=4 fill.items_per_thread.x=2 fill.min_blocks=3 fill.shared_bytes=256 "
            "fill.math=strict legacy.math=fast planned.threads=128 m0.threads=256 ");
  EXPECT_EQ(params::blocks_for(hopper, 1, 10), 20);
  const params::Budget& budget = resolved.kernels[1].budget;
  EXPECT_EQ(std::tie(budget.registers, budget.spill_bytes, budget.stack_bytes, budget.shared_bytes, budget.fp64),
            std::tuple(96, 0, 64, 65536, false));
  EXPECT_TRUE(resolved.kernels[2].defines);
  EXPECT_THAT(resolved.kernels[2].options, ElementsAre("-DSEVEN=7", "-DOWN=1"));

  const auto items = [&](const Target& target) { return hopper.for_target(target).value<int>("fill.items"); };
  EXPECT_THAT((std::array{items(Target("cpu")), items(Target("sm_90")), items(Target("gfx90a")),
                          items(Target("sm_90a")), items(Target("sm_90a").with_device_name("Sample GPU 2"))}),
              ElementsAre(4, 5, 6, 7, 8));
  EXPECT_EQ(defaults("gfx90a").value<int>("fill.waves_per_simd"), 2);
  for (const auto& [assignment, message] : {std::pair{"choice=8", "not eight"}, {"fill.items=999", "an item for each"}})
    EXPECT_THAT(thrown<InputError>([&, text = assignment] { Settings(hopper).apply_assignment(text).check(); }).what(),
                HasSubstr(message));
}

TEST_F(Stored10, OverridesApplyAndTheirTunedRecordIsFreshUntilTheSourceChanges) {
  const Settings cpu = at_site("cpu");
  EXPECT_EQ(values_of(cpu, {"choice", "cut", "legacy.WIDTH"}), "choice=6 cut=0.25 legacy.WIDTH=6 ");
  EXPECT_EQ(values_of(at_site("sm_90"), {"choice", "fill.threads", "storage"}),
            "choice=0 fill.threads=256 storage=unsigned short ");
  const params::TunedRecord record = params::tuned_records(cpu).at(0);
  EXPECT_EQ(record.compiler, "g++ 12.2.0");
  EXPECT_EQ(record.device, "AMD EPYC");
  EXPECT_EQ(record.source, rtc::source_digest(cpu));
  release.write("sample/include/cell.h", release.read("sample/include/cell.h") + "\n");
  EXPECT_NE(record.source, rtc::source_digest(cpu));
}

TEST_F(Stored10, BundleServesEveryGpuKernel) {
  const Image cuda = from_bundle(at_site("sm_90"));
  EXPECT_EQ(cuda.compiler(), "NVRTC 13.0");
  EXPECT_THAT(cuda.kernels(), SizeIs(19));
  EXPECT_EQ(cuda.kernel("fill").resources.max_threads, 256);
  EXPECT_EQ(cuda.kernel("fill").resources.min_blocks, 3);
  EXPECT_EQ(cuda.kernel("fill").resources.shared_bytes, 1024);
  EXPECT_EQ(cuda.kernel("m15").signature, "void(int*)");

  const Image hip = from_bundle(at_site("gfx90a:sramecc+:xnack-"));
  EXPECT_EQ(hip.compiler(), "hiprtc 6.3.42134");
  EXPECT_THAT(hip.kernels(), SizeIs(3));
  EXPECT_EQ(hip.kernel("fill").resources.warp_size, 64);
  EXPECT_EQ(hip.kernel("fill").resources.waves_per_simd, 2);

  for (const Image& image : {cuda, hip}) {
    EXPECT_EQ(image.kernel("fill").signature, "void(sample::Cell*, sample::Cell)");
    for (const Binary& binary : image.binaries()) EXPECT_NE(binary.code.find(binary.digest), std::string::npos);
  }
  EXPECT_THAT(notices, IsEmpty());
}

/// Gives what `fill` and `legacy` write.
std::vector<int> counts_from(const Device& device, const Image& image) {
  const Module module = device.load(image);
  module.write("offset", 100);
  const Buffer cells(device, std::vector<sample::Cell>(8));
  module.kernel<void(sample::Cell*, sample::Cell)>("fill").launch(blocks(1), {}, cells, sample::Cell{1000, 1});
  module.kernel<void(sample::Cell*)>("legacy").launch(blocks(1), {}, cells.data() + 7);
  const std::vector<sample::Cell> written = cells.download();
  EXPECT_EQ(written[1].weight, 1 + 85.975F);
  return {written[0].count, written[3].count, written[6].count, written[7].count};
}

TEST_F(Stored10, BundleRunsOnTheCpu) {
  KILN_SKIP_IF(why_no_cpu_sample());
  EXPECT_THAT(counts_from(Device::cpu(), from_bundle(at_site("cpu"))), ElementsAre(1109, 1115, 0, 7));
  EXPECT_THAT(notices, IsEmpty()) << "the tuned values are of this source and the bundle's compiler";
}

TEST_F(Stored10, BundleRunsOnAGpuOfItsTarget) {
  KILN_SKIP_IF(why_no_gpu_sample());
  EXPECT_THAT(counts_from(Device::gpu(), from_bundle(at_site("sm_90"))), ElementsAre(1109, 1115, 0, 7));
}

TEST_F(Stored10, BaselineGivesEveryFigure) { expect_whole_baseline(); }

TEST_F(Stored10, BaselineShowsWhatChangedSince) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const selftest::Report report = selftest::run(
      defaults("sm_90").program(), {.targets = {Target("sm_90")},
                                    .configure = [](Settings& settings) { settings.set("fill.shared_bytes", 60'000); },
                                    .probe = false,
                                    .baseline = release / "sample/baseline.json"});
  std::vector<std::string> changes;
  for (const selftest::Change& change : report.changes) // Registers differ between compilers.
    if (change.figure != "compiler" && change.figure != "registers")
      changes.push_back(change.kernel + " " + change.figure + " " + change.before.text() + " " + change.after.text());
  EXPECT_THAT(changes, ElementsAre("fill dynamic_shared_bytes 256 60000", "fill occupancy 1.0 0.1875"));
  EXPECT_THAT(report.findings, Contains(::testing::Field(&selftest::Finding::rule, "baseline")));
}

TEST_F(Stored10, JournalResumesWithoutRepeatingItsTrials) {
  const Device device = Device::cpu();
  const Settings settings = at_site("cpu").set("choice", 0);
  const std::filesystem::path search = adopt_journal(device);

  Workload workload(device);
  TuneStep step = workload.step();
  std::set<int> checked;
  step.check = [&, check = step.check](const Module& module) {
    checked.insert(module.settings().value<int>("choice"));
    return check(module);
  };
  TuneOptions options{.evaluations = 5, .strategy = TuneStrategy::exhaustive, .journal = release / "sample/journal"};
  const TuneResult stored = tune(device, settings, step, options);
  EXPECT_THAT(checked, ElementsAre(0));
  std::map<int, TuneOutcome> outcomes;
  for (const TuneTrial& trial : stored.trials) outcomes[trial.values.at("choice").as<int>()] = trial.outcome;
  EXPECT_THAT(outcomes, ElementsAre(Pair(0, TuneOutcome::timed), Pair(2, TuneOutcome::compile_failed),
                                    Pair(4, TuneOutcome::wrong_output), Pair(6, TuneOutcome::timed),
                                    Pair(10, TuneOutcome::abandoned)));
  EXPECT_THAT(stored.trials.at(1).message, HasSubstr("two does not compile"));
  EXPECT_EQ(stored.best.at("choice"), Value(6));
  const auto verdict = nlohmann::json::parse(read_file(search / "000005.result").value());
  EXPECT_EQ(stored.best_milliseconds, verdict.at("ms"));
  EXPECT_EQ(stored.current_milliseconds, verdict.at("current_ms"));

  options.evaluations = 6;
  EXPECT_EQ(tune(device, settings, step, options).trials.at(5).values.at("choice"), Value(12));
  EXPECT_THAT(checked, Not(Contains(4)));
}

} // namespace
} // namespace kiln::testing
