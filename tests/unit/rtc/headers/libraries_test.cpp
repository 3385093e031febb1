#include "tests/unit/rtc/project.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

/// The parameter names a source in libraries/, whose kernel makes five numbers of twelve.
class Libraries : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    const std::optional<std::string> named = environment("KILN_TEST_LIBRARIES");
    if (!named && environment("CI")) FAIL() << "CI must have the libraries";
    if (!named) GTEST_SKIP() << "needs the libraries' headers in KILN_TEST_LIBRARIES, which tools/dev test sets";
    folder_ = *named;
  }

  [[nodiscard]] Image build(std::string_view target, std::string_view compiler) const {
    const std::string source = read_file(source_path("tests/unit/rtc/headers/libraries/" + GetParam() + ".cu")).value();
    const std::string folders = GetParam() == "thrust" ? "" : fmt::format(R"("system_include_dirs": ["{}"],)", folder_);
    const Project project(fmt::format(R"("compiler": "{}", {} {})", compiler, folders, one_kernel), {{"k.cu", source}});
    return project.build(target);
  }

private:
  std::string folder_;
};

class PortableLibraries : public Libraries {};

const auto library_name = [](const auto& library) { return library.param; };
INSTANTIATE_TEST_SUITE_P(Of, Libraries, ::testing::Values("eigen", "thrust", "curand", "random123", "glm", "cute"),
                         library_name);
INSTANTIATE_TEST_SUITE_P(Of, PortableLibraries, ::testing::Values("eigen", "random123", "glm"), library_name);

TEST_P(Libraries, BuildWithNvrtc) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  if (GetParam() == "curand" && find_compiler(Backend::cuda).name.starts_with("NVRTC 12."))
    GTEST_SKIP() << "the tests have only CUDA 13's cuRAND";
  if (GetParam() == "cute" && find_compiler(Backend::cuda).name >= "NVRTC 13.2")
    GTEST_SKIP() << "under NVRTC, CuTe 4.2 declares std::tuple_size otherwise than this libcu++";
  EXPECT_GT(build("sm_90", "rtc").kernel("k").resources.registers, 0);
}

TEST_P(PortableLibraries, BuildWithHiprtc) {
  KILN_NEEDS_COMPILER(Backend::hip);
  EXPECT_GT(build("gfx90a", "rtc").kernel("k").resources.registers, 0);
}

TEST_P(Libraries, ComputeOnAGpuWhatNvccsCodeDoes) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  KILN_NEEDS_FULL_COMPILER(Backend::cuda);
  const Device device = Device::for_target(find_devices(Backend::cuda).devices.at(0).target);
  const auto results_of = [&](std::string_view compiler) {
    Buffer<float> in(device, std::vector{0.9F, -0.3F, 1.7F, 0.4F, 1.1F, -0.8F, 0.2F, 0.6F, 1.3F, -0.5F, 0.7F, 1.9F});
    Buffer<float> out(device, std::vector<float>(5, 0));
    const Module module = device.load(build(device.target().name(), compiler));
    module.kernel<void(const float*, float*)>("k").launch(blocks(1), {}, in.data(), out.data());
    return out.download();
  };
  const std::vector<float> expected = results_of("full");
  EXPECT_THAT(expected, ::testing::Each(::testing::Ne(0.0F)));
  EXPECT_THAT(results_of("rtc"), ::testing::Pointwise(::testing::FloatNear(1e-4F), expected));
}

} // namespace
} // namespace kiln::testing
