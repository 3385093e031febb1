#include "src/support/text.hpp"
#include "tests/compile/project.hpp"

#include <fmt/format.h>

#include <future>

namespace kiln::testing {
namespace {

namespace fs = std::filesystem;

class Host : public ::testing::Test {
protected:
  /// The library and NVRTC are named by relative paths, through a link.
  void expect_no_effect(const std::vector<std::string>& conditions) const {
    const fs::path build = bin_folder().parent_path();
    std::map<std::string, std::string> variables{
        {"LD_LIBRARY_PATH", "current/lib:" + environment("LD_LIBRARY_PATH").value_or("")},
        {"KILN_CACHE_DIR", "cache"},
        {"TMPDIR", "tmp"},
        {"LOCPATH", scratch.path()}};
    fs::create_directory(scratch / "tmp");
    const bool with_cuda = why_no_full_compiler(Backend::cuda).empty();
    if (with_cuda) {
      variables["KILN_NVRTC"] = fs::relative(find_compiler(Backend::cuda).path, scratch.path());
      variables["KILN_NVCC"] = fs::relative(find_full_compiler(Backend::cuda).path, scratch.path());
    }
    const auto report_under = [&](const std::string& condition) {
      fs::remove(scratch / "current");
      fs::create_directory_symlink(build, scratch / "current");
      std::vector<std::string> command{"host_app", build / "lib/libhost_plugin.so", scratch.write("report", ""),
                                       condition};
      if (with_cuda) command.emplace_back("cuda");
      const Ran ran = run(command, variables, scratch.path());
      EXPECT_EQ(ran.code, 0) << condition << ": " << ran.err;
      EXPECT_TRUE(fs::is_empty(scratch / "tmp")) << condition;
      return scratch.read("report");
    };
    const std::string undisturbed = report_under("none");
    ASSERT_THAT(undisturbed, AllOf(HasSubstr("1e-40 1036831949"), HasSubstr("none.h"), HasSubstr("steps = 8")));
    for (const std::string& condition : conditions) EXPECT_EQ(report_under(condition), undisturbed) << condition;
  }

  Scratch scratch;
};

TEST_F(Host, NumbersAndSignalsHaveNoEffectOnCpuOrGpu) {
  const bool has_locale = !find_program("localedef").empty() && fs::exists("/usr/share/i18n/locales/de_DE");
  KILN_SKIP_IF(has_locale ? "" : "needs localedef and the locale de_DE");
  ASSERT_EQ(run({"localedef", "-i", "de_DE", "-f", "UTF-8", scratch / "de_DE.UTF-8"}).code, 0);
  expect_no_effect({"decimal_comma", "rounding", "traps", "ignored_sigchld", "blocked_signals", "timer"});
}

TEST_F(Host, PlacesThreadsAndForksHaveNoEffectOnCpuOrGpu) {
  expect_no_effect({"moved", "closed_streams", "no_home_or_path", "small_stack", "forks", "callbacks", "unloaded"});
}

TEST(ACallback, MayDropItsOwnCompilationButNotWaitForIt) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  std::promise<Compilation> handed;
  std::promise<std::string> refusal;
  const auto alive = std::make_shared<int>();
  int calls = 0;
  handed.set_value(compile_async(project.settings("cpu"), {.on_progress = [&, alive](const CompileProgress&) {
                                   if (calls++ != 0) return;
                                   const Compilation own = handed.get_future().get();
                                   refusal.set_value(thrown<InputError>([&] { return own.get(); }).what());
                                 }}));
  EXPECT_THAT(refusal.get_future().get(), HasSubstr("cannot wait"));
  while (alive.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST_F(Nvrtc, WorksOrNamesTheLimitOnOpenFiles) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  int code = -1;
  for (int limit = 4; code != 0 && limit < 40; ++limit) {
    const Ran ran = run({"sh", "-c", fmt::format(R"(ulimit -n {} && exec "$@")", limit), "sh", bin_folder() / "kiln",
                         "build", project.defaults(), "--target", "sm_90"});
    code = ran.code;
    EXPECT_TRUE(code == 0 || has(ran.err, fmt::format("ulimit -n is {}", limit))) << limit << ": " << ran.err;
  }
  EXPECT_EQ(code, 0);
}

} // namespace
} // namespace kiln::testing
