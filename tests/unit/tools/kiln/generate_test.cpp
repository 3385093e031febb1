#include "tests/unit/rtc/project.hpp"

namespace kiln::testing {
namespace {

Ran generate_for(const Project& project, const std::string& target, std::vector<std::string> more = {},
                 const std::map<std::string, std::string>& variables = {}) {
  more.insert(more.begin(), {"kiln", "generate", project.defaults(), "--target", target, "--out", project / "gen"});
  return run(more, variables);
}

class GenerateFor : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override { KILN_NEEDS_FULL_COMPILER(Target(GetParam()).backend()); }

  static Ran with_source(const std::string& text, const std::string& members = "") {
    const Project project(members + R"("constants": {"sorted": true},
                                       "kernels": {"k": {"source": "k.cu", "constants": {"items": 4}}})",
                          {{"k.cu", "#include <t/params.hpp>\n" + text + "\n__global__ void k() {}\n"},
                           {"inner.h", "#if items > 2\n#endif\n"}});
    return generate_for(project, GetParam());
  }
};

TEST_P(GenerateFor, RefusesAnIfOnAParameter) {
  const std::pair<const char*, const char*> cases[] = {
      {"#if sorted\n#endif", "k.cu:2:5: error: #if cannot see 'sorted'"},
      {"#include \"inner.h\"", "inner.h:1:5: error: #if cannot see 'items'"},
      {"#define AXIS(a) threads_##a\n#if 0\n#elif AXIS(x) > 32\n#endif", "#if cannot see 'threads_x'"},
      {"#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__) && warp_size\n#endif", "see 'warp_size'"}};
  for (const auto& [text, message] : cases) {
    const Ran ran = with_source(text);
    EXPECT_EQ(ran.code, 1) << text;
    EXPECT_THAT(ran.err, HasSubstr(message));
    EXPECT_EQ(ran.out, "");
  }
}

TEST_P(GenerateFor, TakesOtherUndefinedNamesADeadBranchAndAMacro) {
  for (const Ran& ran : {with_source("#if __CUDA_ARCH__ >= 700 || TRACE\n#endif\n#if 0\n#if sorted\n#endif\n#endif"),
                         with_source("#if !sorted || items != 4\n#error\n#endif", R"("defines": true,)")}) {
    EXPECT_EQ(ran.code, 0);
    EXPECT_EQ(ran.err, "");
  }
}

INSTANTIATE_TEST_SUITE_P(, GenerateFor, ::testing::Values("sm_90", "gfx90a", "cpu"),
                         [](const auto& test) { return std::string(test.param); });

TEST(GeneratedHeader, ComesWithAWarningIfNoCompilerCouldCheckTheSource) {
  const Project project(one_kernel, {{"k.cu", "#error not today\n__global__ void k() {}"}});
  const Ran stopped = generate_for(project, "cpu");
  EXPECT_EQ(stopped.code, 0);
  EXPECT_THAT(stopped.err, AllOf(HasSubstr("k.cu: warning: not checked"), HasSubstr("not today")));
  const Ran missing = generate_for(project, "cpu", {}, {{"KILN_CXX", "/no/c++"}});
  EXPECT_EQ(missing.code, 0);
  EXPECT_THAT(missing.err, AllOf(HasSubstr("k.cu: warning: not checked"), HasSubstr("/no/c++")));
}

TEST(GeneratedHeader, IsRefusedWithALimitOnRegistersButForTheCpu) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  for (const char* target : {"sm_90", "gfx90a"}) {
    const Ran ran = generate_for(project, target, {"--set", "k.max_registers=40"});
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, AllOf(HasSubstr("k.max_registers = 40"), HasSubstr("--set k.max_registers=0")));
  }
  EXPECT_FALSE(std::filesystem::exists(project / "gen"));
  EXPECT_EQ(generate_for(project, "cpu", {"--set", "k.max_registers=40"}).code, 0);
}

} // namespace
} // namespace kiln::testing
