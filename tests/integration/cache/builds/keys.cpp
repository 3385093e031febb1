#include "rtc/toolchain/compiler.hpp"
#include "tests/integration/cache/builds/fixture.hpp"

#include <fmt/format.h>

namespace kiln::testing {
namespace {

Backend backend_of(const std::string& target) { return Target(target).backend(); }

class Key : public BuildTest, public ::testing::WithParamInterface<const char*> {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(backend_of(GetParam())); }

  /// The reason given for a miss, or "hit".
  [[nodiscard]] std::string outcome(int scale = 1) {
    last = build(GetParam(), scale);
    return compiled_in(*last).empty() ? "hit" : notices.texts.at(0);
  }

  std::optional<Image> last;
};

TEST_P(Key, FollowsAHeadersContentAndNeitherItsTimeNorTheCheckoutsPlace) {
  EXPECT_THAT(outcome(), HasSubstr("cache miss for k0: it was never compiled"));
  const std::string first = code_of(*last);
  const fs::path header = project.files / "include/step.h";
  fs::last_write_time(header, fs::file_time_type::clock::now() + std::chrono::hours(1));
  EXPECT_EQ(outcome(), "hit");

  overwrite(header, Project::step_header(2)); // The same inode, size and modification time.
  EXPECT_THAT(outcome(), HasSubstr("include/step.h differs"));
  EXPECT_NE(code_of(*last), first);
  if (last->settings().target().backend() == Backend::cpu) {
    EXPECT_EQ(answer_of(*last), Project::answer(0, 1, 2));
  }

  const Project elsewhere;
  const Image moved = compile(elsewhere.settings(GetParam()), options);
  EXPECT_THAT(compiled_in(moved), IsEmpty());
  EXPECT_EQ(code_of(moved), first);
}

TEST_P(Key, OfAWarmStartNeedsNoWorkerAndLoadsNoCompiler) {
  ASSERT_NE(outcome(), "hit");
  const std::string first = code_of(*last);
  options.worker = "/nonexistent/kiln-worker";
  for (const bool in_process : {false, true}) {
    options.in_process = in_process;
    EXPECT_EQ(outcome(), "hit");
    EXPECT_EQ(code_of(*last), first);
  }
  EXPECT_THAT(read_file("/proc/self/maps").value(), Not(::testing::ContainsRegex("libnvrtc|libhiprtc|libamd_comgr")));
}

INSTANTIATE_TEST_SUITE_P(Targets, Key, ::testing::Values("sm_90", "gfx90a", "cpu"),
                         [](const auto& test) { return std::string(test.param); });

/// What all back ends share is tried on the quickest compiler.
class CudaKey : public BuildTest {
protected:
  void SetUp() override {
    KILN_NEEDS_COMPILER(Backend::cuda);
    first = code_of(build("sm_90"));
  }

  void expect_miss(const std::string& reason, const Image& image) {
    EXPECT_THAT(compiled_in(image), ElementsAre("k0")) << reason;
    EXPECT_THAT(notices.texts, ::testing::Contains(HasSubstr(reason)));
  }

  std::string first;
};

TEST_F(CudaKey, SeesANewHeaderThatShadowsAnother) {
  project.files.write("first/step.h", Project::step_header(2));
  const Image shadowed = build("sm_90");
  expect_miss("first/step.h is new", shadowed);
  EXPECT_NE(code_of(shadowed), first);
  project.files.write("kernels/step.h", Project::step_header(3));
  expect_miss("kernels/step.h is new", build("sm_90"));

  for (const char* name : {"first/step.h", "kernels/step.h"}) fs::remove(project.files / name);
  EXPECT_EQ(code_of(build("sm_90")), first);
}

TEST_F(CudaKey, SeesAHeaderThatWasOnlyAskedAbout) {
  project.files.write("include/step.h", "#if __has_include(\"local.h\")\n" + Project::step_header(2) + "#else\n" +
                                            Project::step_header(1) + "#endif\n");
  const std::string without = code_of(build("sm_90"));
  project.files.write("first/local.h", "");
  const Image with = build("sm_90");
  expect_miss("local.h is new", with);
  EXPECT_NE(code_of(with), without);
}

TEST_F(CudaKey, HoldsValuesBoundsTargetMathAndOptions) {
  expect_miss("value scale is 2 (int), not 1 (int)", build("sm_90", 2));
  expect_miss("launch k0 is threads 128x1x1, not threads ",
              compile(project.settings("sm_90").set("k0.threads", 128), options));
  expect_miss("never compiled for this target", build("sm_90a"));
  project.write_defaults(R"("math": "fast",)");
  expect_miss("math is fast, not default", build("sm_90"));
  project.write_defaults(R"("options": {"cuda": ["-lineinfo"]},)");
  expect_miss("-lineinfo", build("sm_90"));
  project.write_defaults(R"("options": {"hip": ["-g"]},)");
  EXPECT_THAT(compiled_in(build("sm_90")), IsEmpty());
}

TEST_F(CudaKey, HoldsTheToolkitsHeadersAndTheCompilersContent) {
  // A private toolkit: copies of the real libraries, and one header.
  const rtc::Toolchain real = rtc::cuda::find_toolchain();
  fs::create_directories(scratch / "toolkit/lib");
  for (const fs::path file : real.files) fs::copy_file(file, scratch / "toolkit/lib" / file.filename());
  for (const fs::directory_entry& link : fs::directory_iterator(fs::path(real.path).parent_path()))
    if (link.is_symlink() && link.path().filename().string().starts_with("libnvrtc"))
      fs::copy_symlink(link, scratch / "toolkit/lib" / link.path().filename());
  scratch.write("toolkit/include/cuda_fp16.h", "");
  const fs::path header = scratch.write("toolkit/include/toolkit_step.h", Project::step_header(5));
  const fs::path library = scratch / "toolkit/lib" / fs::path(real.path).filename();
  const ScopedVariable nvrtc("KILN_NVRTC", library.c_str());
  EXPECT_THAT(compiled_in(build("sm_90")), IsEmpty()) << "the same compiler in another place";

  project.files.write("include/step.h", "#include <toolkit_step.h>\n");
  const std::string before = code_of(build("sm_90"));
  EXPECT_THAT(compiled_in(build("sm_90")), IsEmpty());
  overwrite(header, Project::step_header(6));
  const Image after = build("sm_90");
  expect_miss("a toolkit header differs", after);
  EXPECT_NE(code_of(after), before);

  fs::permissions(library, fs::perms::owner_write, fs::perm_options::add);
  fs::resize_file(library, fs::file_size(library) + 1);
  expect_miss("the compiler differs", build("sm_90"));
}

using CpuKey = BuildTest;

TEST_F(CpuKey, HoldsTheSystemHeadersThatTheCompilerRead) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const fs::path header = scratch.write("system/system_step.h", Project::step_header(5));
  // A compiler that has one more system folder.
  const fs::path compiler =
      scratch.write("bin/c++", fmt::format("#!/bin/sh\nexec '{}' -isystem '{}' \"$@\"\n",
                                           rtc::cpu::find_toolchain().path, header.parent_path().string()));
  fs::permissions(compiler, fs::perms(0755));
  const ScopedVariable cxx("KILN_CXX", compiler.c_str());
  project.files.write("include/step.h", "#include <system_step.h>\n");
  EXPECT_EQ(answer_of(build("cpu")), Project::answer(0, 1, 5));
  EXPECT_THAT(compiled_in(build("cpu")), IsEmpty());
  overwrite(header, Project::step_header(6));
  EXPECT_EQ(answer_of(build("cpu")), Project::answer(0, 1, 6));
  EXPECT_THAT(notices.texts,
              ElementsAre(HasSubstr("a system header that it includes differs"), HasSubstr("steps for")));

  project.files.write("include/step.h", "#if __has_include(<newer.h>)\n" + Project::step_header(8) + "#else\n" +
                                            Project::step_header(7) + "#endif\n");
  EXPECT_EQ(answer_of(build("cpu")), Project::answer(0, 1, 7));
  scratch.write("system/newer.h", "");
  EXPECT_EQ(answer_of(build("cpu")), Project::answer(0, 1, 8));
}

TEST_F(CpuKey, HoldsTheCompilerBehindAScript) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const std::string real = rtc::cpu::find_toolchain().path;
  const auto install = [&](const std::string& name, const std::string& command) {
    fs::permissions(scratch.write(name, "#!/bin/sh\nexec " + command + " \"$@\"\n"), fs::perms(0755));
  };
  install("bin/c++", "'" + (scratch / "site/c++").string() + "'");
  const ScopedVariable cxx("KILN_CXX", (scratch / "bin/c++").c_str());
  project.files.write("include/step.h", "constexpr int step = RELEASE;\n");
  for (const int release : {2, 3}) {
    install("site/c++", fmt::format("'{}' -DRELEASE={}", real, release));
    EXPECT_EQ(answer_of(build("cpu")), Project::answer(0, 1, release));
  }
}

} // namespace
} // namespace kiln::testing
