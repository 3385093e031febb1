#include "tests/unit/rtc/cpu/fixture.hpp"

namespace kiln::testing {
namespace {

using ::testing::EndsWith;

TEST_P(CpuKernels, ThreadsAtDifferentBarriersAreReportedWithBothLines) {
  const Diagnostic error = failure_of("two_barriers");
  EXPECT_THAT(error.message, HasSubstr("only part of block"));
  EXPECT_THAT(error.where.file, EndsWith("faults.cu"));
  ASSERT_GE(error.notes.size(), 3U);
  EXPECT_EQ(error.notes[0].where.line, line_of("faults.cu", "The first barrier"));
  EXPECT_THAT(error.notes[0].message, HasSubstr("16 of 64 threads"));
  EXPECT_EQ(error.notes[1].where.line, line_of("faults.cu", "The second barrier"));
  EXPECT_THAT(error.notes[1].message, HasSubstr("44 of 64 threads, the first being (16, 0, 0)"));
  EXPECT_EQ(error.notes[2].message, "returned: 4 of 64 threads");
}

TEST_P(CpuKernels, ALaneThatWaitsForLanesAtABarrierIsReported) {
  const Diagnostic error = failure_of("lanes_against_barrier");
  ASSERT_GE(error.notes.size(), 2U);
  EXPECT_EQ(error.notes[0].where.line, line_of("faults.cu", "The other threads"));
  EXPECT_EQ(error.notes[1].where.line, line_of("faults.cu", "One lane"));
  EXPECT_THAT(error.notes[1].message, HasSubstr("__syncwarp with the mask 0xffffffff"));
}

TEST_P(CpuKernels, AMaskWithoutItsCallerOrABadWidthIsReported) {
  EXPECT_THAT(failure_of("outside_mask").message, HasSubstr("lane 16 calls __syncwarp with the mask 0xffff,"));
  EXPECT_THAT(failure_of("bad_width").message, HasSubstr("width must be a power of two"));
}

TEST_P(CpuKernels, AFailedAssertNamesItsLineAndThread) {
  const Diagnostic error = failure_of("asserts");
  EXPECT_THAT(error.message, HasSubstr("assertion failed: blockIdx.x != 2 || threadIdx.x != 40, in thread (40, 0, 0) "
                                       "of block (2, 0, 0)"));
  EXPECT_EQ(error.where.line, line_of("faults.cu", "assert(blockIdx"));
}

TEST_P(CpuKernels, ATrapEndsItsLaunchAndTheDeviceGoesOn) {
  EXPECT_THAT(failure_of("traps").message, HasSubstr("__trap() was called, in thread (5, 0, 0) of block (1, 0, 0)"));
  (void)failure_of("two_barriers");
  EXPECT_NO_THROW(run("vote_at_barrier", blocks(8)));
  EXPECT_NO_THROW(device().synchronize());
}

TEST(CpuFaults, ABarrierThatThreadsSkipIsReportedButNotOneAfterAReturn) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const auto launch = [](const std::string& body) {
    const Image image =
        compile_text("#define QUIT return\n#define GUARD(c) if (c) QUIT\n__global__ void k() { " + body + " }");
    Device::cpu().load(image).kernel<void()>("k").launch(blocks(1), {});
  };
  EXPECT_THAT(thrown<DeviceError>([&] { launch("if (threadIdx.x < 16) __syncthreads();"); }).what(),
              AllOf(HasSubstr("k.cu:3: error:"), HasSubstr("returned: 48 of 64 threads")));
  EXPECT_NO_THROW(launch("GUARD(threadIdx.x >= 16); __syncthreads();"));
}

TEST(CpuFaults, StrictBarriersReportThreadsThatReturned) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Image image = compile_text("__global__ void k() {\n  if (threadIdx.x >= 16) return; __syncthreads();\n}",
                                   R"(, "options": {"cpu": ["-DKILN_STRICT_BARRIERS"]})");
  const auto kernel = Device::cpu().load(image).kernel<void()>("k");
  const DeviceError error = thrown<DeviceError>([&] { kernel.launch(blocks(1), {}); });
  EXPECT_THAT(error.what(), AllOf(HasSubstr("k.cu:2: error:"), HasSubstr("returned: 48 of 64 threads")));
}

TEST(CpuFaults, TheStandardLibraryFailsALaunchAndNotTheApplication) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Image image = compile_text(R"(#include <array>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <math.h>
__global__ void k(int how) {
  int* index = new int(std::sqrt(float(how * how)) + sqrt(0.0f) + __expf(how) * 0);
  const int at = *index;
  delete index;
  assert(how != 1);
  if (how == 2) std::abort();
  if (std::array<int, 3>{}.at(at) != 0) std::printf("never");
})");
  const auto kernel = Device::cpu().load(image).kernel<void(int)>("k");
  const auto failure = [&](int how) { return thrown<DeviceError>([&] { kernel.launch(blocks(1), {}, how); }); };
  EXPECT_NO_THROW(kernel.launch(blocks(1), {}, 0));
  EXPECT_THAT(failure(1).what(), AllOf(HasSubstr("k.cu:12"), HasSubstr("assertion failed: how != 1")));
  EXPECT_THAT(failure(2).what(), HasSubstr("abort() was called"));
  EXPECT_THAT(failure(3).what(), HasSubstr("threw an exception"));
}

} // namespace
} // namespace kiln::testing
