#include "tests/integration/conformance/suite/fixture.hpp"

#include <future>

namespace kiln::testing {
namespace {

using Lookup = void(int*, int);

TEST_P(Running, AWriteSetsTheCopyInEveryBinary) {
  ASSERT_NE(image().kernel("lookup").binary, image().kernel("lookup_fast").binary);
  EXPECT_THAT(module().read<checks::Table>("table").values, ElementsAre(1, 2, 3, 4));
  module().write("checks::table", checks::Table{{10, 20, 30, 40}});
  module().write("offset", 5);
  EXPECT_EQ(result_of(module().kernel<Lookup>("lookup"), 1), 65);
  EXPECT_EQ(result_of(module().kernel<Lookup>("lookup_fast"), 2), 95);
  EXPECT_EQ(result_of(module().kernel<Lookup>("fill"), 1), 5);
  EXPECT_EQ(module().read<int>("::checks::offset"), 5);
}

TEST_P(Running, AKernelsNameSelectsItsSourcesVariable) {
  module().write("lookup:offset", 100);
  module().write("fill:checks::offset", 7);
  EXPECT_EQ(result_of(module().kernel<Lookup>("lookup_fast"), 0), 103);
  EXPECT_EQ(result_of(module().kernel<Lookup>("fill"), 1), 7);
  EXPECT_EQ(module().read<int>("lookup_fast:offset"), 100);
  EXPECT_EQ(module().read<int>("bump:::checks::offset"), 7);
  EXPECT_THAT(thrown<InputError>([&] { return module().read<int>("offset"); }).what(),
              AllOf(HasSubstr("copies that differ"), HasSubstr("'fill:checks::offset'")));
}

TEST_P(Running, TheHostAndKernelsShareDeviceVariablesInStreamOrder) {
  const Stream stream = device().stream();
  const auto bump = module().kernel<void(int)>("bump");
  bump.launch(blocks(3), stream, 1);
  module().write("counter", 100U, stream);
  module().write("last_step", 77, stream);
  bump.launch(blocks(1), stream, 5);
  EXPECT_EQ(module().read<unsigned>("counter", stream), 105U);
  EXPECT_EQ(module().read<int>("last_step", stream), 5);
  EXPECT_EQ(module().read<int>("bump:limit", stream), 77);
}

TEST_P(Running, ABadVariableNameOrSizeIsRefusedAndChangesNothing) {
  const auto refusal = [&](const char* name) -> std::string {
    return thrown<InputError>([&] { module().write(name, 9); }).what();
  };
  EXPECT_THAT(refusal("countre"), HasSubstr("did you mean 'counter'"));
  EXPECT_THAT(refusal("ounter"), HasSubstr("no __constant__ or __device__ variable"));
  EXPECT_THAT(refusal(""), HasSubstr("no __constant__ or __device__ variable"));
  EXPECT_THAT(refusal("::counter"), HasSubstr("no __constant__ or __device__ variable"));
  EXPECT_THAT(refusal("lookup:counter"), HasSubstr("the source of lookup has no"));
  EXPECT_THAT(refusal("lookpu:offset"), HasSubstr("did you mean 'lookup'"));
  EXPECT_THAT(refusal("level"), HasSubstr("ambiguous: it may be checks::inner::level or checks::outer::level"));
  EXPECT_THAT(refusal("table"), HasSubstr("has 16 bytes, but the host's value has 4"));
  EXPECT_THAT(refusal("limit"), HasSubstr(":checks::limit' has 8 bytes"));
  EXPECT_EQ(module().read<int>("bump:limit"), 0);
  module().write("inner::level", 9);
  EXPECT_EQ(module().read<int>("outer::level"), 0);
}

TEST_P(Running, TwoModulesFromOneImageShareNoVariable) {
  const Module twin = device().load(image());
  module().write("offset", 1000);
  module().kernel<void(int)>("bump").launch(blocks(2), {}, 4);
  EXPECT_EQ(result_of(twin.kernel<Lookup>("lookup"), 0), 3);
  EXPECT_EQ(result_of(module().kernel<Lookup>("lookup"), 0), 1003);
  EXPECT_EQ(twin.read<unsigned>("counter"), 0U);
  EXPECT_EQ(module().read<unsigned>("counter"), 8U);
}

TEST_P(Running, AnApplicationSwitchesToNewValuesWhileTheOldModuleRuns) {
  Settings changed = image().settings();
  changed.set("factor", 5).set("weights", std::vector{-1, -2, -3, -4}).set("fill.threads", 256);
  auto next = std::async(std::launch::async, [&] { return device().load(Compiler().compile(changed, {"fill"})); });

  const Stream stream = device().stream();
  const Buffer<unsigned> state(device(), 1);
  const auto churn = module().kernel<void(unsigned*, int)>("churn");
  do {
    churn.launch(blocks(1), stream, state, 1000);
    ASSERT_EQ(state.download(stream).front(), churned(1000));
  } while (next.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready);
  churn.launch(blocks(1), stream, state, long_churn);

  const Module fresh = next.get();
  const Stream other = device().stream();
  const Buffer<int> out(device(), 1000);
  fresh.kernel<Lookup>("fill").launch(cover(1000), other, out, 1000);
  EXPECT_EQ(out.download(other), filled(1000, 5));
  EXPECT_EQ(state.download(stream).front(), churned(long_churn));
  EXPECT_EQ(fresh.inspect("fill").value<int>("threads"), 256);
  EXPECT_EQ(module().inspect("fill").value<int>("threads"), 64);
  if (fresh.image().kernels().size() == 1) return;
  EXPECT_EQ(result_of(fresh.kernel<void(checks::Baked*, int)>("baked"), 1).weight, -2);
  EXPECT_EQ(result_of(module().kernel<void(checks::Baked*, int)>("baked"), 1).weight, 20);
}

TEST_P(Running, AModuleMayBeDroppedWithItsKernelsInFlight) {
  const Stream stream = device().stream();
  const Buffer<unsigned> out(device(), 2);
  {
    const Module brief = device().load(image());
    brief.write("offset", 11);
    const auto churn = brief.kernel<void(unsigned*, int)>("churn");
    churn.launch(blocks(1), stream, out, long_churn);
    churn.launch(blocks(1), stream, out.data() + 1, 10);
  }
  const Module successor = device().load(image()); // It may take the memory that was given up.
  EXPECT_THAT(out.download(stream), ElementsAre(churned(long_churn) + 11, churned(10) + 11));
}

TEST_P(Running, AKernelHandleOutlivesItsModuleAndDevice) {
  const auto local = Device::for_target(device().target().name()).load(image()).kernel<void(int*)>("local");
  const Stream stream = device().stream();
  const Buffer<int> out(device(), 1);
  local.launch(blocks(1), stream, out);
  EXPECT_THAT(out.download(stream), ElementsAre(42));
  EXPECT_EQ(local.name(), "local");
}

TEST_P(Running, FreshThreadsLoadAndLaunchAtOnce) {
  const auto bump = module().kernel<void(int)>("bump");
  std::vector<std::future<std::vector<int>>> results(4);
  for (int thread = 0; auto& result : results)
    result = std::async(std::launch::async, [&bump, offset = thread++] {
      const Stream stream = device().stream();
      for (int i = 0; i < 50; ++i) bump.launch(automatic().with_shared_bytes(offset * 64), stream, 0);
      for (int i = 0; i < 50; ++i) bump.launch(blocks(2), stream, 1);
      const Module own = device().load(image());
      own.write("offset", offset, stream);
      const Buffer<int> out(device(), 500);
      own.kernel<Lookup>("fill").launch(cover(500), stream, out, 500);
      return out.download(stream);
    });
  for (int thread = 0; auto& result : results) EXPECT_EQ(result.get(), filled(500, 3, thread++));
  EXPECT_EQ(module().read<unsigned>("counter"), 400U);
}

} // namespace
} // namespace kiln::testing
