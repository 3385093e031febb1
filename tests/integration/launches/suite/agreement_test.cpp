#include "tests/integration/launches/suite/fixture.hpp"

#include <kiln/tune.hpp>

namespace agreement {
struct Layer {
  std::array<int, 2> hits;
};
struct Detector {
  const Layer* layers;
};
} // namespace agreement

namespace kiln::testing {
namespace {

const std::string one_thread = R"("k": {"source": "k.cu", "threads": 1})";

TEST_P(Launches, AConstantThatTheApplicationSetsHasToBeSetInTheModule) {
  const Module module = module_of(program_of(one_thread + R"(, "other": {"source": "k.cu", "threads": 1})", R"(
    struct Limits { float most = 5; };
    __constant__ float gain[4];
    __constant__ float zero = 0;
    __constant__ Limits limits;
    __device__ float counter;
    __device__ __attribute__((noinline)) float scaled(float x) { return x * gain[2]; }
    __global__ void k(float* x) { *x = scaled(*x); }
    __global__ void other(float* x) { *x = zero + limits.most + counter; })"));
  const Buffer<float> x(device(), 1);
  module.kernel<void(float*)>("other").launch(blocks(1), {}, x);
  const auto k = module.kernel<void(float*)>("k");
  EXPECT_THAT(refusal_of([&] { k.launch(blocks(1), {}, x); }), AllOf(HasSubstr("'gain'"), HasSubstr("Module::write")));

  EXPECT_THAT(refusal_of([&] { module.write("gain", std::array{1, 2, 3, 4}); }), HasSubstr("but a float"));
  EXPECT_THAT(refusal_of([&] { module.write("limits", 1); }), HasSubstr("but a float"));
  EXPECT_THAT(refusal_of([&] { return module.read<unsigned>("counter"); }), HasSubstr("but a float"));
  const float two = 2;
  EXPECT_THAT(refusal_of([&] { module.write_bytes("gain", &two, 4, 13); }), HasSubstr("4 from offset 13"));
  EXPECT_THAT(refusal_of([&] { module.write_bytes("gain", &two, 4, -4); }), HasSubstr("from offset"));
  EXPECT_THAT(refusal_of([&] { module.write_bytes("gain", &two, 4, {}); }), HasSubstr("has 16 bytes"));
  module.write_bytes("gain", &two, sizeof two, 2 * sizeof two);
  k.launch(blocks(1), {}, x);
  EXPECT_THAT(x.download(), ElementsAre(10));
  EXPECT_THAT((module.read<std::array<float, 4>>("gain")), ElementsAre(0, 0, 2, 0));
}

TEST_P(Launches, AVariableThatTheSourcesHostCodeCopiesToHasToBeSetInTheModule) {
  KILN_SKIP_IF(GetParam() == Backend::cpu ? "" : why_no_full_compiler(GetParam()));
  const Module module = module_of(program_of(R"("k": {"source": "k.cu", "threads": 1, "compiler": "full"})", R"(
    __device__ int steps = 1;
    __global__ void k(int* x) { *x = steps; }
    template <class T> void set(const T& n) { cudaMemcpyToSymbol(steps, &n, sizeof n); })"));
  const Buffer<int> x(device(), 1);
  const auto k = module.kernel<void(int*)>("k");
  EXPECT_THAT(refusal_of([&] { k.launch(blocks(1), {}, x); }), HasSubstr("where the source has cudaMemcpyToSymbol"));
  module.write("steps", 7);
  k.launch(blocks(1), {}, x);
  EXPECT_THAT(x.download(), ElementsAre(7));
}

TEST_P(Launches, AHandleIsRefusedIfAnOverrideChangesAStructBehindItsArgument) {
  const Program program = program_of(one_thread, R"(namespace agreement {
      struct Layer { int hits[P::depth]; };
      struct Detector { const Layer* layers; };
    }
    __global__ void k(agreement::Detector) {})",
                                     R"("constants": {"depth": 2}, )");
  EXPECT_NO_THROW((void)module_of(program).kernel<void(agreement::Detector)>("k"));
  const Module deeper = device().compile_and_load(Settings(program, device().target()).set("depth", 4));
  EXPECT_THAT(refusal_of([&] { return deeper.kernel<void(agreement::Detector)>("k"); }),
              HasSubstr("(argument 1).layers[0] has 8 bytes on the host, but 16 in the kernel"));
}

TEST_P(Launches, AnIntegerPassesWhereItsValueIsKept) {
  const auto k = module_of(program_of(R"("k": {"source": "k.cu", "threads": 2, "threads_at_launch": "required"})",
                                      "__global__ void k(double* x, float a, unsigned long n) { *x = a + n; }"))
                     .kernel<void(double*, float, std::size_t)>("k");
  const Buffer<double> x(device(), 1);
  const Grid grid = blocks(1).with_threads(1);
  k.launch(grid, {}, x, 3, 4);
  EXPECT_THAT(x.download(), ElementsAre(7));
  EXPECT_THAT(refusal_of([&] { k.launch(grid, {}, x, 16777217, 4); }), HasSubstr("argument 2 is 16777217"));
  EXPECT_THAT(refusal_of([&] { k.launch(grid, {}, x, 0, -1); }), HasSubstr("argument 3 is -1"));
  EXPECT_THAT(refusal_of([&] { k.launch(blocks(1), {}, x, 0, 1); }), HasSubstr("Grid::with_threads"));
}

TEST_P(Launches, AnIntegerKeepsItsTypeForAnAutoParameterAndFindsAListedInstanceForAnyOther) {
  const Module module = module_of(program_of(
      R"("k": {"source": "k.cu", "threads": 1, "instances": ["1"]}, "sized": {"source": "k.cu", "instances": ["1"]})",
      "template <auto N> __global__ void k(int* x) { *x = sizeof N; }\n"
      "template <unsigned long N> __global__ void sized() {}"));
  const Buffer<int> x(device(), 1);
  module.instance<void(int*)>("k", {std::uint64_t{1}}).launch(blocks(1), {}, x);
  EXPECT_THAT(x.download(), ElementsAre(8));
  EXPECT_EQ(module.instance<void()>("sized", {std::size_t{1}}).name(), "sized<1>");
}

TEST_P(Launches, ATunersCandidateStartsWithWhatTheApplicationHasWritten) {
  const Program program = program_of(
      R"("k": {"source": "k.cu", "threads": 1, "constants": {"n": {"default": 1, "values": [1, 2], "tune": true}}})",
      "__constant__ int best;\n__global__ void k(int* x) { *x = P::k::n == best ? 1 : 2; }");
  const Device on = device();
  const Settings settings(program, on.target());
  const Module own = on.compile_and_load(settings);
  own.write("best", 2);
  const Buffer<int> x(on, 1);
  const TuneStep step{.run = [&](const Module& module) { module.kernel<void(int*)>("k").launch(blocks(1), {}, x); },
                      .check = [](const Module&) { return true; }, // Its output is the figure.
                      .figure = [&](const Module&, double) { return x.download().front(); }};
  EXPECT_EQ(tune(on, settings, step).best.at("k.n"), Value(2));
}

TEST_P(Launches, ATunerWarnsOnceOfAConstantThatNobodyHasWritten) {
  const Program program = program_of(
      R"("k": {"source": "k.cu", "threads": 1, "constants": {"n": {"default": 1, "values": [1, 2], "tune": true}}})",
      "__constant__ int best;\n__global__ void k(int* x) { *x = P::k::n + best; }");
  const Device on = device();
  const Buffer<int> x(on, 1);
  std::vector<std::string> heard;
  TuneOptions options;
  options.compile.on_notice = [&](const Diagnostic& warning) { heard.push_back(warning.message); };
  const TuneStep step{.run = [&](const Module& module) { module.kernel<void(int*)>("k").launch(blocks(1), {}, x); }};
  EXPECT_THAT(tune(on, Settings(program, on.target()), step, options).trials, SizeIs(2));
  EXPECT_THAT(heard, ElementsAre(HasSubstr("run with zeros in 'best'")));
}

} // namespace
} // namespace kiln::testing
