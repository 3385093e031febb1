#include "tests/integration/launches/suite/fixture.hpp"

#include <kiln/tune.hpp>

namespace kiln::testing {
namespace {

TEST_P(Launches, TheTunerMinimisesTheStepsFigureOverInstancesAndWithAColdCache) {
  const Program program = program_of(
      R"("k": {"source": "k.cu", "threads": 1, "instances": [], "constants": {"n": {"default": 1, "values": [1, 2, 3], "tune": true}}})",
      "template <class T> __global__ void k(T* o) { *o = 10 + (P::k::n - 2) * (P::k::n - 2) * 5; }");
  const Device on = device();
  const Buffer<int> out(on, 1);
  std::optional<Kernel<void(int*)>> k;
  TuneStep step{.run = [&](const Module&) { k->launch(blocks(1), {}, out); },
                .reset = [&](const Module& module) { k = module.instance<void(int*)>("k", {type<int>}); },
                .figure = [&](const Module&, double) { return out.download().front(); }};
  const Scratch scratch;
  const Settings settings(program, on.target());
  // Flushing a processor's cache a hundred times would take seconds.
  TuneOptions options{.journal = scratch.path(), .objective = "energy", .flush_cache = GetParam() != Backend::cpu};
  const TuneResult result = tune(on, settings, step, options);
  EXPECT_EQ(result.best.at("k.n"), Value(2));
  EXPECT_THAT(result.text(), HasSubstr("1.50 times as good: energy 10 against 15"));

  options.objective = "other";
  step.figure = [&](const Module& module, double) { return 4 - module.settings().value<int>("k.n"); };
  EXPECT_EQ(tune(on, settings, step, options).best.at("k.n"), Value(3)) << "it took another figure's journal";
  step.figure = [](const Module&, double) { return 0; };
  EXPECT_THAT(refusal_of([&] { return tune(on, settings, step, options); }), HasSubstr("above 0"));
}

TEST_F(OnAGpuWithClusters, TheTunerVariesTheClusterAndTheCarveOut) {
  const Device device = Device::gpu();
  const Program program = program_of(
      R"("k": {"source": "k.cu", "threads": 1, "cluster": {"values": [1, 2, 32], "tune": true}, "carveout": {"default": 0, "values": [0, 100], "tune": true}})",
      "__global__ void k(int* o) { *o = 10 - gridDim.x; }");
  const Buffer<int> out(device, 1);
  const TuneStep step{.run = [&](const Module& module) { module.kernel<void(int*)>("k").launch(cover(1), {}, out); },
                      .figure = [&](const Module&, double) { return out.download().front(); }};
  const TuneResult result = tune(device, Settings(program, device.target()), step);
  EXPECT_EQ(result.best.at("k.cluster"), Value(2));
  EXPECT_THAT(
      result.trials,
      AllOf(SizeIs(4), Not(::testing::Contains(::testing::Field(&TuneTrial::outcome, TuneOutcome::duplicate)))));
}

} // namespace
} // namespace kiln::testing
