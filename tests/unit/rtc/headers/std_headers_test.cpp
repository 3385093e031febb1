#include "tests/support/support.hpp"

#include "src/source/builtin.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

std::string checks() { return "#include \"checks.cu\"\n"; }

/// The kernel `checks::run` of `source`, which finds checks.cu.
Image compile_checks(const Target& target, const std::string& source, const std::string& more = "") {
  const Scratch scratch;
  scratch.write("k.cu", source);
  const std::string json = fmt::format(R"({{"name": "p", "include_dirs": ["{}"], {}
    "kernels": {{"run": {{"source": "k.cu", "entry": "checks::run", "threads": 1}}}}}})",
                                       source_path("tests/unit/rtc/headers").string(), more);
  return compile(Settings(Program::from_text(json, scratch / "p.json"), target));
}

std::string text_of(const std::vector<Diagnostic>& warnings) { return warnings.empty() ? "" : Error(warnings).what(); }

class StandardHeaders : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(target.backend()); }

  Target target{GetParam()};
};

class GpuStandardHeaders : public StandardHeaders {};

TEST_P(StandardHeaders, GiveTheStandardsResultsAtRunTime) {
  if (target.backend() != Backend::cpu) {
    KILN_NEEDS_DEVICE(target.backend());
    target = Target(find_devices(target.backend()).devices.at(0).target);
  }
  const Device device = Device::for_target(target.name());
  for (const std::string file : {"checks.cu", "whole_library.cu"}) {
    const Module module = device.load(compile_checks(target, "#include \"" + file + "\"\n"));
    Buffer<int> failed_lines(device, std::vector{-1, -1, -1});
    module.kernel<void(int, int*)>("run").launch(cover(1), {}, 1, failed_lines.data());
    EXPECT_THAT(failed_lines.download(), ElementsAre(0, 0, 0)) << "these are lines of " << file;
  }
}

TEST_P(GpuStandardHeaders, HoldTheirStaticAssertsInCpp20AndCpp17) {
  EXPECT_EQ(text_of(compile_checks(target, checks()).warnings()), "");
  const char* cpp17 = R"("options": {"cuda": ["-std=c++17"], "hip": ["-std=c++17", "-Wall"]},)";
  const std::string source = "static_assert(__cplusplus == 201703L);\n" + checks();
  EXPECT_EQ(text_of(compile_checks(target, source, cpp17).warnings()), "");
}

TEST_P(GpuStandardHeaders, FromAKeptLibraryHoldTheirStaticAsserts) {
  EXPECT_EQ(text_of(compile_checks(target, "#include \"whole_library.cu\"\n").warnings()), "");
}

TEST_P(GpuStandardHeaders, AreOutOfReachOfAProgramsMacros) {
  std::string source;
  for (const char* name : {"T", "U", "N", "I", "Args", "a", "b", "i", "n", "x", "Real", "Int", "name", "bit", "waves"})
    source += fmt::format("#define {} 1 +\n", name);
  for (const source::BuiltinHeader& header : source::builtin_headers())
    if (header.group == "gpu" && !header.name.starts_with("kiln/"))
      source += fmt::format("#include <{}>\n", header.name);
  source += "namespace checks { __global__ void __launch_bounds__(1) run(int* p) { *p = std::max(p[1], p[2]); } }";
  EXPECT_EQ(text_of(compile_checks(target, source).warnings()), "");
}

const auto target_name = [](const auto& target) { return std::string(name_of(Target(target.param).backend())); };
INSTANTIATE_TEST_SUITE_P(On, StandardHeaders, ::testing::Values("sm_90", "gfx90a", "cpu"), target_name);
INSTANTIATE_TEST_SUITE_P(On, GpuStandardHeaders, ::testing::Values("sm_90", "gfx90a"), target_name);

TEST(StandardHeadersOnCuda, ComeBeforeOrAfterTheToolkits) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  const std::string toolkit = "#include <cub/cub.cuh>\n#include <cuda/std/array>\n#include <cuda/std/cmath>\n"
                              "#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n";
  EXPECT_EQ(text_of(compile_checks(Target("sm_90"), toolkit + checks()).warnings()), "");
  const Image after = compile_checks(Target("sm_90"), checks() + toolkit);
  std::vector<Diagnostic> warnings = after.warnings();
  // CUDA 12's libcu++ may define offsetof without asking whether it is.
  if (after.compiler().starts_with("NVRTC 12."))
    std::erase_if(warnings, [](const Diagnostic& w) { return w.message.find("\"offsetof\"") != std::string::npos; });
  EXPECT_EQ(text_of(warnings), "");
}

} // namespace
} // namespace kiln::testing
