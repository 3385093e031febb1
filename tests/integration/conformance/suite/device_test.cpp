#include "tests/integration/conformance/suite/fixture.hpp"

namespace kiln::testing {
namespace {

Ran run_application(const std::string& target, const std::map<std::string, std::string>& variables = {}) {
  return run({"conformance_app", conformance_defaults(), target}, variables);
}

TEST_P(Running, TheDeviceDescribesItself) {
  const DeviceInfo& info = device().info();
  EXPECT_EQ(device().target().device_name(), info.name);
  EXPECT_EQ(Target(info.target).architecture(), device().target().architecture());
  EXPECT_THAT(info.driver, Not(IsEmpty()));
  EXPECT_GE(info.multiprocessors, 1);
  EXPECT_GE(info.max_shared_bytes, 64U << 10U);
  EXPECT_GT(device().free_bytes(), 0U);
  EXPECT_LE(device().free_bytes(), info.memory_bytes);
}

TEST_P(Running, BuffersAreFilledCopiedAndRead) {
  const Stream stream = device().stream();
  Buffer<int> from(device(), filled(100));
  Buffer<int> to(device(), 101);
  to.fill_bytes(1, stream);
  device().copy(to, from, 100 * sizeof(int), stream);
  from.upload(std::vector{-1, -2}, stream);
  std::vector<int> expected = filled(100);
  expected.push_back(0x01010101);
  EXPECT_EQ(to.download(stream), expected);
  EXPECT_THAT(std::span<const int>(expected = from.download()).first(3), ElementsAre(-1, -2, 6));
}

TEST_P(Running, AnEmptyBufferWorks) {
  Buffer<int> empty(device(), 0);
  empty.fill_bytes(0);
  empty.upload({});
  EXPECT_THAT(empty.download(), IsEmpty());
}

TEST_P(Running, BadMemoryRequestsAreErrorsAndTheDeviceGoesOn) {
  Buffer<int> two(device(), 2);
  EXPECT_THROW(two.upload(filled(3)), InputError);
  EXPECT_THROW(device().fill_bytes(nullptr, 0, 4), InputError);
  EXPECT_THROW(device().copy(two, nullptr, 4), InputError);
  EXPECT_THROW(Buffer<int>(device(), std::size_t{1} << 63U), InputError);
  EXPECT_THAT(thrown<DeviceError>([] { return device().allocate(std::size_t{1} << 50U); }).what(), HasSubstr("alloc"));
  EXPECT_EQ(result_of(module().kernel<void(int*)>("local")), 42);
}

TEST_P(Running, AnEventOrdersTwoStreamsAndTimesTheWork) {
  const Stream first = device().stream();
  const Stream second = device().stream();
  const Event start = device().event();
  const Event done = device().event();
  Buffer<unsigned> out(device(), 1);
  out.fill_bytes(0, first);
  start.record(first);
  module().kernel<void(unsigned*, int)>("churn").launch(blocks(1), first, out, long_churn);
  done.record(first);
  done.make_wait(second);
  EXPECT_EQ(out.download(second).front(), churned(long_churn));
  EXPECT_GT(done.milliseconds_since(start), 0);
}

TEST_P(Running, AnEventThatWasNeverRecordedHoldsNothingUpAndHasNoTime) {
  const Event never = device().event();
  never.synchronize();
  never.make_wait({});
  EXPECT_THAT(thrown<InputError>([&] { return never.milliseconds_since(never); }).what(), HasSubstr("never recorded"));
}

TEST_P(Running, AnotherBackEndsStreamIsRefused) {
  int not_a_stream = 0;
  const Stream on_cpu = Device::cpu().stream();
  const StreamRef foreign =
      backend() == Backend::cpu ? reinterpret_cast<CUstream_st*>(&not_a_stream) : StreamRef(on_cpu);
  const auto bump = module().kernel<void(int)>("bump");
  EXPECT_THAT(thrown<InputError>([&] { bump.launch(blocks(1), foreign, 1); }).what(), HasSubstr("another back end"));
}

TEST_P(Running, StaticObjectsThatOutliveTheDriverExitCleanly) {
  const Ran ran = run_application(device().target().name());
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_EQ(ran.out, "6\n");
}

TEST(Devices, AMissingOneIsUnavailableAndSaysWhatWasFound) {
  EXPECT_THAT(thrown<UnavailableError>([] { return Device::gpu(1000); }).what(),
              AllOf(HasSubstr("there is no GPU 1000"), HasSubstr("note: cuda: "), HasSubstr("note: hip: ")));
  EXPECT_THAT(thrown<UnavailableError>([] { return Device::for_target("gfx906:xnack+"); }).what(),
              HasSubstr("no device here runs code for gfx906:xnack+"));
}

TEST(Devices, ABadRequestIsAnInputError) {
  EXPECT_THROW((void)Device::gpu(-1), InputError);
  EXPECT_THROW((void)Device::cpu(48), InputError);
  EXPECT_THROW((void)Device::for_target("h100"), InputError);
}

TEST(Devices, TheLibraryNeedsNoVendorsLibraryToStart) {
  const Ran linked = run({"ldd", bin_folder() / "conformance_app"});
  EXPECT_THAT(linked.out, AllOf(HasSubstr("libkiln"), Not(HasSubstr("libcuda")), Not(HasSubstr("libnvrtc")),
                                Not(HasSubstr("libamd")), Not(HasSubstr("libhip"))));
}

TEST(Devices, NativeNeverFallsBackToTheCpu) {
  const Ran ran = run_application("native", {{"CUDA_VISIBLE_DEVICES", "-1"}, {"HIP_VISIBLE_DEVICES", "-1"}});
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("no GPU was found"), HasSubstr("cuda: "), HasSubstr("hip: ")));
}

} // namespace
} // namespace kiln::testing
