#include "rtc/bundle/processor.hpp"
#include "tests/support/support.hpp"

namespace kiln::testing {
namespace {

/// On a node with no worker and no cache.
Image from_split_bundle(const std::string& target, const std::vector<std::string>& kernels = {}, int cluster = 3) {
  const std::filesystem::path folder = source_path("tests/compatibility/1.0-split");
  Settings settings(Program::from_file(folder / "parts.json"), Target(target));
  return Compiler({.worker = "/nonexistent", .cache = {.enabled = false}, .bundles = {folder / "parts.bundle"}})
      .compile(settings.set("cluster", cluster), kernels);
}

void expect_split_results(const Device& device, const Image& image) {
  const Module module = device.load(image);
  module.write("base", 10'000);
  module.write("step", 20);
  std::map<std::string, int> expected{{"fast", 21}, {"exact", 22}, {"narrow", 8}, {"wide", 9}};
  for (int i = 0; i <= 16; ++i) expected["m" + std::to_string(i)] = 10'000 + (i * 7 % 11) + (100 * i);
  const Buffer out(device, std::vector<int>(1));
  for (const auto& [name, value] : expected) {
    module.kernel<void(int*)>(name).launch(blocks(1), {}, out);
    EXPECT_EQ(out.download().front(), value) << name;
  }
}

TEST(Split10, TheBundleServesEveryKernelHoweverItsSourceWasSplit) {
  for (const char* target : {"sm_90", "gfx90a"}) {
    EXPECT_THAT(from_split_bundle(target).kernels(), SizeIs(24)) << target;
    EXPECT_EQ(from_split_bundle(target, {"m7"}).kernel("m7").signature, "void(int*)");
    EXPECT_THROW((void)from_split_bundle(target, {"m7"}, 4), Error) << "it was packed with another value";
  }
}

TEST(Split10, TheBundleRunsOnTheCpu) {
  if (std::ranges::count(rtc::cache::processor_features(), "x86-64-v3") == 0)
    GTEST_SKIP() << "the sample's CPU binaries need an x86-64-v3 processor";
  expect_split_results(Device::cpu(), from_split_bundle("cpu"));
}

TEST(Split10, TheBundleRunsOnAGpuOfItsTarget) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  const Device device = Device::gpu();
  if (device.target().name() != "sm_90") GTEST_SKIP() << "the sample's CUDA binaries are for sm_90";
  expect_split_results(device, from_split_bundle("sm_90"));
}

} // namespace
} // namespace kiln::testing
