// kiln against nvcc and hipcc, by the bytes of their binaries. KILN_TEST_SEEDS=FIRST-LAST chooses other seeds.

#include "tests/integration/differential/meanings.hpp"
#include "tests/unit/rtc/project.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

/// The CPU back end is held to nvcc.
std::string oracles_binary(const Project& project, bool is_amd) {
  const std::string compiler = find_full_compiler(is_amd ? Backend::hip : Backend::cuda).path;
  std::vector<std::string> command{compiler, "-std=c++20", "-w", "k.cu", "-o", "oracle.bin"};
  if (is_amd)
    command.insert(command.end(), {"--genco", "--offload-arch=gfx90a", "-include", "hip/hip_runtime.h"});
  else
    command.insert(command.end(), {"-cubin", "-arch=sm_90", "--expt-relaxed-constexpr"});
  const Ran ran = run(command, {}, project.path());
  EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
  return ran.code == 0 ? project.read("oracle.bin") : "";
}

void compare_with_oracle(std::uint64_t seed, const char* target) {
  const bool is_amd = Target(target).backend() == Backend::hip;
  const Cases cases = cases_for(seed, is_amd);
  const Project project(one_kernel, {{"k.cu", cases.source}});
  const std::string oracle = oracles_binary(project, is_amd);
  ASSERT_THAT(oracle, Not(IsEmpty()));
  const Image image = project.build(target);
  const std::string_view code = image.binaries().front().code;
  for (std::size_t index = 0; index < cases.values.size(); ++index) {
    const std::string expected = case_in(oracle, index);
    EXPECT_THAT(expected, Not(IsEmpty())) << cases.values[index];
    EXPECT_EQ(case_in(code, index), expected) << cases.values[index];
  }
}

class Meanings : public EveryCompiler {};
INSTANTIATE_TEST_SUITE_P(Seeded, Meanings, ::testing::Values("cpu", "sm_90", "gfx90a"));

TEST_P(Meanings, ValuesAndLayoutsAreThoseOfTheVendorsCompiler) {
  KILN_NEEDS_FULL_COMPILER(Target(GetParam()).backend() == Backend::hip ? Backend::hip : Backend::cuda);
  const std::string seeds = environment("KILN_TEST_SEEDS").value_or("0-2");
  for (std::uint64_t seed = std::stoull(seeds); seed <= std::stoull(seeds.substr(seeds.find('-') + 1)); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    try {
      compare_with_oracle(seed, GetParam());
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

} // namespace
} // namespace kiln::testing
