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
                .check = [](const Module&) { return true; }, // Its output is the figure.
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

/// With no check of its own. Each candidate with a larger `n` is better.
class Unchecked {
public:
  Unchecked(const Device& device, const std::string& body,
            const std::string& tunable = R"("constants": {"n": {"default": 1, "values": [1, 2, 3], "tune": true}})")
      : on(device), program(program_of(R"("k": {"source": "k.cu", "threads": 1, )" + tunable + "}",
                                       "__device__ int total;\n__device__ int* far = nullptr;\n__global__ void k(int* "
                                       "out, int** rows, int fresh) {" +
                                           body + "}")) {}

  [[nodiscard]] TuneResult tuned(const TuneOptions& options = {}) const {
    return tune(on, Settings(program, on.target()), step, options);
  }

  Device on;
  Program program;
  Buffer<int> out{on, std::vector{5, 0}};
  Buffer<int> row{on, std::vector{0}};
  Buffer<int*> rows{on, std::vector{row.data()}};
  int runs = 0;
  TuneStep step{.run =
                    [this](const Module& module) {
                      module.kernel<void(int*, int**, int)>("k").launch(blocks(1), {}, out, rows, ++runs);
                    },
                .figure = [](const Module& module,
                             double) { return 10 - module.settings().parameters().back().value->as<int>(); }};
};

TEST_P(Launches, WithNoCheckACandidateHasToLeaveTheSameMemory) {
  for (const auto& [body, part] :
       std::map<std::string, std::string>{{"out[0] *= 2; out[1] = P::k::n == 3;", "argument 1 of k"},
                                          {"if (P::k::n != 3) out[1] = 7;", "argument 1 of k"},
                                          {"out[0] += 1; rows[0][0] += P::k::n == 3;", "memory behind a pointer"},
                                          {"total += 1 + (P::k::n == 3);", "the variable total"}}) {
    // The first statement makes each candidate's code its own.
    const TuneResult result = Unchecked(device(), "if (fresh < 0) out[0] = P::k::n;" + body).tuned();
    EXPECT_EQ(result.best.at("k.n"), Value(2)) << body;
    const auto wrong = std::ranges::find(result.trials, TuneOutcome::wrong_output, &TuneTrial::outcome);
    ASSERT_NE(wrong, result.trials.end()) << body;
    EXPECT_THAT(wrong->message, HasSubstr(part));
  }
}

TEST_P(Launches, OutputsThatLeaveEarlyOrLieBehindAVariableAreComparedToo) {
  Unchecked reused(device(), "if (fresh < 0) out[0] = P::k::n; out[1] = fresh == 1 ? 1 + (P::k::n == 3) : 9;");
  reused.step.run = [&](const Module& module) {
    const auto k = module.kernel<void(int*, int**, int)>("k");
    k.launch(blocks(1), {}, reused.out, reused.rows, 1);
    (void)reused.out.download();
    k.launch(blocks(1), {}, reused.out, reused.rows, 2);
  };
  EXPECT_EQ(reused.tuned().best.at("k.n"), Value(2));

  Unchecked hidden(device(), "if (fresh < 0) out[0] = P::k::n; total += 1; if (P::k::n != 3) *far = 7;");
  const Buffer<int> far(hidden.on, std::vector{0});
  hidden.step.reset = [&](const Module& module) { module.write("far", far.data()); };
  EXPECT_EQ(hidden.tuned().best.at("k.n"), Value(2));
}

TEST_P(Launches, AnOutputThatCannotBeComparedAllowsOnlyNewBounds) {
  const auto refusal = [](const Unchecked& work) { return refusal_of([&] { return work.tuned(); }); };
  EXPECT_THAT(refusal(Unchecked(device(), "out[0] = fresh + P::k::n;")),
              AllOf(HasSubstr("two runs of the current values differ in argument 1 of k"),
                    HasSubstr("give the step a `check`")));
  EXPECT_THAT(refusal(Unchecked(device(), "out[0] = 4 + P::k::n;")), HasSubstr("a run changes no memory"));
  Unchecked bounds(device(), "out[0] = fresh;", R"("min_blocks": {"default": 1, "values": [1, 2], "tune": true})");
  bounds.step.figure = nullptr;
  EXPECT_THAT(bounds.tuned().trials, SizeIs(2));

  Unchecked temporary(device(), "out[0] = P::k::n; total += 1;");
  temporary.step.run = [&](const Module& module) {
    const Buffer<int> own(temporary.on, 2);
    module.kernel<void(int*, int**, int)>("k").launch(blocks(1), {}, own, temporary.rows, 0);
    temporary.on.synchronize();
  };
  EXPECT_THAT(refusal(temporary), HasSubstr("frees memory"));

  Unchecked native(device(), "out[0] = P::k::n;");
  native.step.reset = [](const Module& module) { (void)module.kernel<void(int*, int**, int)>("k").native(); };
  EXPECT_THAT(refusal(native), HasSubstr("native handle"));
}

TEST_P(Launches, AWinnerInAJournalIsCheckedAgainAndTheFileIsAlwaysLeft) {
  const Scratch scratch;
  Unchecked work(device(), "out[1] = P::k::n;");
  work.step.reset = [&](const Module&) { work.out.fill_bytes(0); };
  work.step.check = [](const Module&) { return true; };
  EXPECT_EQ(work.tuned({.journal = scratch / "journal"}).best.at("k.n"), Value(3));
  work.step.check = nullptr;
  EXPECT_FALSE(work.tuned({.output = scratch / "site.json", .journal = scratch / "journal"}).improved);
  EXPECT_EQ(scratch.read("site.json"), "{}\n");

  EXPECT_FALSE(work.tuned({.journal = scratch / "other"}).improved);
  work.step.check = [](const Module&) { return true; };
  EXPECT_EQ(work.tuned({.journal = scratch / "other"}).best.at("k.n"), Value(3));
}

TEST_F(OnAGpuWithClusters, TheTunerVariesTheClusterAndTheCarveOut) {
  const Device device = Device::gpu();
  const Program program = program_of(
      R"("k": {"source": "k.cu", "threads": 1, "cluster": {"values": [1, 2, 32], "tune": true}, "carveout": {"default": 0, "values": [0, 100], "tune": true}})",
      "__global__ void k(int* o) { *o = 10 - gridDim.x; }");
  const Buffer<int> out(device, 1);
  const TuneStep step{.run = [&](const Module& module) { module.kernel<void(int*)>("k").launch(cover(1), {}, out); },
                      .check = [](const Module&) { return true; }, // Its output is the figure.
                      .figure = [&](const Module&, double) { return out.download().front(); }};
  const TuneResult result = tune(device, Settings(program, device.target()), step);
  EXPECT_EQ(result.best.at("k.cluster"), Value(2));
  EXPECT_THAT(
      result.trials,
      AllOf(SizeIs(4), Not(::testing::Contains(::testing::Field(&TuneTrial::outcome, TuneOutcome::duplicate)))));
}

} // namespace
} // namespace kiln::testing
