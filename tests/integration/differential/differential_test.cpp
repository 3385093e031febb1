// kiln against a plain compile of the whole file. KILN_TEST_SEEDS=FIRST-LAST chooses other seeds.

#include "rtc/image/image_data.hpp"
#include "src/support/access.hpp"
#include "tests/integration/differential/generator.hpp"
#include "tests/unit/rtc/project.hpp"

#include <fmt/format.h>

#include <sstream>

namespace kiln::testing {
namespace {

/// The slots after the reader has run, and after the writer and the reader again.
using Results = std::vector<long long>;

/// By the host's compiler alone. Nothing if it refuses the source.
std::optional<Results> plain_results(const Sample& sample, const Project& project, bool as_nvrtc) {
  project.write("plain.cpp", fmt::format(R"(extern "C" int printf(const char*, ...);
    #define __global__
    #define __device__
    #define __constant__
    #define __noinline__
    constexpr struct {{ unsigned x; }} threadIdx{{0}};
    {0}{1}#include "k.cu"
    int main() {{
      long long o[{2}]{{}};
      {3}(o); printf("%lld %lld ", o[0], o[2]);
      {4}(o); {3}(o); printf("%lld %lld", o[0], o[2]);
    }})",
                                         as_nvrtc ? "#define __CUDACC_RTC__\n" : "", sample.macros, Sample::slots,
                                         sample.reader, sample.writer));
  if (run({"g++", "-std=c++20", "-w", "plain.cpp", "-o", "plain"}, {}, project.path()).code != 0) return std::nullopt;
  std::istringstream printed(run({project / "plain"}).out);
  return Results(std::istream_iterator<long long>(printed), {});
}

Results results_on(const Device& device, const Image& image) {
  const Module module = device.load(image);
  const Buffer out(device, Results(Sample::slots));
  Results results;
  for (const std::string name : {"reader", "writer", "reader"}) {
    module.kernel<void(long long*)>(name).launch(blocks(1), {}, out);
    if (const Results slots = out.download(); name == "reader") results.insert(results.end(), {slots[0], slots[2]});
  }
  return results;
}

std::map<std::string, std::uint64_t> variables_in(const Image& image) {
  std::map<std::string, std::uint64_t> sizes;
  for (const detail::BinaryData& binary : detail::Access::impl(image).binaries)
    for (const rtc::VariableSymbol& variable : binary.compiled.symbols.variables) sizes[variable.name] = variable.bytes;
  return sizes;
}

/// The whole file as one binary, with nothing left out.
Image unsplit(const Sample& sample, const Project& project, const char* target) {
  project.write("whole.cu", sample.macros + "#include \"k.cu\"\n");
  project.write("p.json", fmt::format(R"({{"name": "t", "kernels": {{"writer": {{"source": "whole.cu", "entry": "{}"}},
      "reader": {{"source": "whole.cu", "entry": "{}"}}}}}})",
                                      sample.writer, sample.reader));
  return project.build(target);
}

void compare(const Sample& sample, const char* target, const std::optional<Device>& device) {
  const Project project(sample.members, sample.files);
  const std::optional<Results> plain = plain_results(sample, project, Target(target).backend() == Backend::cuda);
  if (!plain) {
    EXPECT_THAT(project.fault(target).what(), HasSubstr("undeclared"));
    return;
  }
  ASSERT_THAT(*plain, SizeIs(4));
  const bool is_shared = (*plain)[0] != (*plain)[2];
  if (is_shared && sample.differ) {
    EXPECT_THAT(project.fault(target).what(), HasSubstr("a copy of its own"));
    return;
  }
  try {
    (void)project.build(target);
  } catch (const CompileError& error) {
    EXPECT_TRUE(sample.differ && sample.could_share) << error.what();
    EXPECT_THAT(error.what(), HasSubstr("a copy of its own"));
    return;
  }
  const Image image = project.build(target);
  EXPECT_TRUE(!is_shared || image.kernel("writer").binary == image.kernel("reader").binary);
  const auto bound = [&](const char* name) { return image.kernel(name).resources.max_threads; };
  EXPECT_EQ(std::pair(bound("writer"), bound("reader")), std::pair(32, 64));
  if (device) {
    EXPECT_EQ(results_on(*device, image), *plain);
  }
  if (image.binaries().size() > 1) {
    EXPECT_EQ(variables_in(image), variables_in(unsplit(sample, project, target)));
  }
}

class Differential : public EveryCompiler {};
INSTANTIATE_TEST_SUITE_P(Seeded, Differential, ::testing::Values("cpu", "sm_90", "gfx90a"));

TEST_P(Differential, VerdictsVariablesAndResultsAreThoseOfAPlainCompile) {
  const Backend backend = Target(GetParam()).backend();
  // NVRTC is the quickest, so it meets every kind of state.
  const std::string seeds = environment("KILN_TEST_SEEDS")
                                .value_or(backend == Backend::cuda  ? "0-29"
                                          : backend == Backend::cpu ? "46-59"
                                                                    : "66-73");
  std::optional<Device> device;
  for (const DeviceInfo& info : find_devices(backend).devices)
    if (backend == Backend::cpu || info.target == GetParam()) device = Device::for_target(GetParam());
  for (std::uint64_t seed = std::stoull(seeds); seed <= std::stoull(seeds.substr(seeds.find('-') + 1)); ++seed) {
    const Sample sample = sample_for(seed);
    SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, sample.members, sample.files.at("k.cu")));
    try {
      compare(sample, GetParam(), device);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

} // namespace
} // namespace kiln::testing
