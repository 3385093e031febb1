#include "src/support/text.hpp"
#include "tests/unit/rtc/project.hpp"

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

/// Raises the limit until a build works. `as` comes before the command.
void expect_limit_named(const std::vector<std::string>& as, char flag, int lowest) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  fs::permissions(project.path(), fs::perms(0755));
  int code = -1;
  for (int limit = lowest; code != 0 && limit < 40; ++limit) {
    std::vector<std::string> command = as;
    command.insert(command.end(),
                   {"bash", "-c", fmt::format(R"(ulimit -{} {} && exec "$@")", flag, limit), "bash",
                    bin_folder() / "kiln", "build", project.defaults(), "--target", "cpu", "--no-cache"});
    const Ran ran = run(command);
    code = ran.code;
    EXPECT_TRUE(code == 0 || has(ran.err, fmt::format("ulimit -{} is {}", flag, limit))) << limit << ": " << ran.err;
  }
  EXPECT_EQ(code, 0);
}

TEST(ALimit, OnOpenFilesIsNamed) { expect_limit_named({}, 'n', 4); }

TEST(ALimit, OnProcessesIsNamed) {
  const std::vector<std::string> as{"setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"};
  // Through env: setpriv itself can still reach a program in a folder that is closed to that user.
  const bool can_switch = !find_program(as[0]).empty() &&
                          run({as[0], as[1], as[2], as[3], "env", bin_folder() / "kiln", "--version"}).code == 0;
  KILN_SKIP_IF(
      can_switch ? "" : "needs root and a build folder that all can read, to run kiln as a user with no other process");
  expect_limit_named(as, 'u', 1);
}

} // namespace
} // namespace kiln::testing
