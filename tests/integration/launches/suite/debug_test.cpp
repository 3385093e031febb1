// What profilers and debuggers get to see.
#include "src/support/text.hpp"
#include "tests/integration/launches/suite/fixture.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

struct DebugCase {
  const char* target;
  const char* members;
  const char* option; ///< Empty for `debug_info`.
};

void PrintTo(const DebugCase& each, std::ostream* out) { *out << each.target << each.members << each.option; }

class DebugTables : public ::testing::TestWithParam<DebugCase> {};

constexpr const char* full = R"("compiler": "full",)";
INSTANTIATE_TEST_SUITE_P(Of, DebugTables,
                         ::testing::Values(DebugCase{"sm_90", "", ""}, DebugCase{"sm_90", "", "-G"},
                                           DebugCase{"sm_90", full, "-lineinfo"}, DebugCase{"sm_90", full, "-G"},
                                           DebugCase{"sm_90", R"("link": [],)", ""},
                                           DebugCase{"sm_90", R"("bounds": "late",)", ""}, DebugCase{"gfx90a", "", ""},
                                           DebugCase{"gfx90a", "", "-g"}, DebugCase{"gfx90a", full, ""},
                                           DebugCase{"cpu", "", ""}));

TEST_P(DebugTables, NameTheUsersFilesAndAreTheSameEachTime) {
  const auto [target, members, option] = GetParam();
  const Backend backend = Target(target).backend();
  KILN_SKIP_IF(members == full ? why_no_full_compiler(backend) : why_no_compiler(backend));
  const bool by_option = *option != '\0';
  const Project project(
      members + (by_option ? fmt::format(R"("options": {{"{}": "{}"}},)", name_of(backend), option) : "") + one_kernel,
      {{"k.cu",
        "#include \"sub/square.h\"\n#include <cmath>\n__global__ void k(float* o) { *o = std::floor(square(*o)); }"},
       {"sub/square.h", "static __device__ float square(float x) { return x * x; }"}});
  const Scratch temporary;
  const ScopedVariable folder("TMPDIR", temporary.path().c_str());
  const auto code = [&] {
    return std::string(
        compile(project.settings(GetParam().target), {.cache = {.enabled = false}, .debug_info = !by_option})
            .binaries()
            .front()
            .code);
  };
  const std::string first = code();
  EXPECT_TRUE(has(first, (project / "sub").string()) && has(first, "square.h"));
  EXPECT_FALSE(has(first, temporary.path().string()));
  EXPECT_TRUE(first == code());
}

TEST_F(Nvrtc, DebugInfoKeepsMessagesAndCheckoutsApart) {
  const std::map<std::string, std::string> files{{"k.cu", "__global__ void k() { int unused; }"}};
  const Project one(one_kernel, files);
  const Project other(one_kernel, files);
  const Image plain = one.build();
  const ScopedVariable asked("KILN_DEBUG_INFO", "1");
  const Image first = one.build();
  EXPECT_FALSE(first.kernel("k").cached);
  EXPECT_TRUE(one.build().kernel("k").cached);
  EXPECT_EQ(first.warnings().at(0).text(), plain.warnings().at(0).text());
  EXPECT_TRUE(has(other.build().binaries().front().code, other.path().string()));
}

TEST_F(Nvrtc, AKernelsDataMayNameTheWorkingDirectory) {
  const std::string text = "in " + std::filesystem::current_path().string() + "/out";
  const Project project(one_kernel, {{"k.cu", "__device__ char name[] = " + string_literal(text) +
                                                  ";\n__global__ void k(char* o) { *o = name[*o]; }"}});
  EXPECT_TRUE(has(compile(project.settings("sm_90"), {.in_process = true}).binaries().front().code, text));
}

TEST(Nvtx, MarksACompileAndALoad) {
  KILN_SKIP_IF(KILN_HAS_NVTX ? "" : "this kiln was built without NVTX");
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  const Ran ran = run({"kiln", "selftest", project.defaults(), "--target", "cpu"},
                      {{"NVTX_INJECTION64_PATH", bin_folder().parent_path() / "lib/librange_printer.so"}});
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.err,
              AllOf(HasSubstr("push compile t\npush build t cpu k.cu k\npop\npop\n"), HasSubstr("push load t\npop\n")));
}

/// It faults on purpose, so it runs only in the process that the next test starts.
TEST(DeliberateFault, DISABLED_InAnEmbeddedProgram) {
  const std::array files{
      detail::EmbeddedFile{"kernels/k.cu", "__global__ void k(int* o) {\n  o[0] = 1;\n  o[1 << 20] = 2;\n}", 0}};
  const Program program =
      detail::embedded_program("p.json", R"({"name": "t", "kernels": {"k": {"source": "kernels/k.cu", "threads": 1}}})",
                               files, "", "", "/checkout");
  const Device device = Device::gpu();
  const Buffer<int> out(device, 1);
  device.compile_and_load(Settings(program, device.target()), {.debug_info = true})
      .kernel<void(int*)>("k")
      .launch(blocks(1), {}, out);
  EXPECT_THROW(device.synchronize(), DeviceError);
}

TEST(ComputeSanitizerOnAGpu, ShowsTheFileAndLineOfAFault) {
  KILN_NEEDS_DEVICE(Backend::cuda);
  KILN_SKIP_IF(find_program("compute-sanitizer").empty() ? "needs compute-sanitizer in PATH" : "");
  const Ran ran =
      run({"compute-sanitizer", "--target-processes", "application-only", "--strip-paths", "no",
           bin_folder() / "test_launches", "--gtest_also_run_disabled_tests", "--gtest_filter=DeliberateFault.*"},
          {{"GTEST_TOTAL_SHARDS", "1"}, {"GTEST_SHARD_INDEX", "0"}});
  EXPECT_THAT(ran.out, AllOf(HasSubstr("Invalid __global__ write"), HasSubstr("/checkout/kernels/k.cu:3")));
}

} // namespace
} // namespace kiln::testing
