#include "rtc/worker/worker_process.hpp"
#include "src/support/process.hpp"
#include "tests/unit/rtc/project.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

namespace kiln::testing {
namespace {

using namespace std::chrono_literals;

/// The limit only keeps a broken test from hanging.
template <class Condition> bool eventually(Condition condition) {
  for (int tries = 0; tries < 6000 && !condition(); ++tries) std::this_thread::sleep_for(10ms);
  return condition();
}

std::string process_file(int pid, const char* name) {
  return read_file("/proc/" + std::to_string(pid) + "/" + name).value_or("");
}

/// The one worker of `parent`, once it has a job.
int busy_worker(int parent) {
  int worker = 0;
  EXPECT_TRUE(eventually([&] {
    for (const int child : children_of(parent))
      if (process_file(child, "maps").find("libnvrtc.so") != std::string::npos) worker = child;
    return worker != 0;
  }));
  if (worker == 0) throw Error("no worker started");
  return worker;
}

TEST_F(Nvrtc, AWorkerThatCrashesIsAnErrorNamingTheKernelAndIsReplaced) {
  const Project project(one_kernel, {{"k.cu", slow_source()}});
  const Compiler compiler({.jobs = 1});
  const Compilation compilation = compiler.start(project.settings());
  ::kill(busy_worker(::getpid()), SIGKILL);
  const auto error = thrown<CompileError>([&] { return compilation.get(); });
  EXPECT_THAT(error.what(), HasSubstr("while compiling k, the compile worker died with signal 9"));
  EXPECT_THAT(error.diagnostic().kernels, ElementsAre("k"));

  project.write("k.cu", "__global__ void k() {}");
  EXPECT_FALSE(compiler.compile(project.settings()).kernel("k").cached);
  // Dying between jobs harms none.
  ::kill(busy_worker(::getpid()), SIGKILL);
  project.write("k.cu", "__global__ void k(int) {}");
  EXPECT_FALSE(compiler.compile(project.settings()).kernel("k").cached);
}

TEST_F(Nvrtc, AWorkerThatPassesTheTimeLimitIsStopped) {
  const Project project(one_kernel, {{"k.cu", slow_source()}});
  const Compiler compiler({.time_limit = 300ms});
  EXPECT_THAT(thrown<CompileError>([&] { return compiler.compile(project.settings()); }).what(),
              HasSubstr("while compiling k, the compiler passed its time limit of 0.3 s"));
  EXPECT_THAT(children_of(::getpid()), IsEmpty());
}

TEST_F(Nvrtc, NoWorkerOutlivesAKilledParentEvenIfItWasStopped) {
  const Project project(one_kernel, {{"k.cu", slow_source()}, {"tmp/keep", ""}});
  for (const bool stopped : {false, true}) {
    Child parent({.arguments = {bin_folder() / "kiln", "build", project.defaults(), "--target", "sm_90", "--no-cache"},
                  .environment = {"TMPDIR=" + (project / "tmp").string(), "CPATH=/injected",
                                  "LD_LIBRARY_PATH=" + environment("LD_LIBRARY_PATH").value_or(""),
                                  "KILN_NVRTC=" + find_compiler(Backend::cuda).path.string()}},
                 {-1, -1, -1});
    const int worker = busy_worker(children_of(::getpid()).at(0));
    EXPECT_THAT(process_file(worker, "environ"), AllOf(HasSubstr("LC_ALL=C"), Not(HasSubstr("CPATH"))));
    if (stopped) ::kill(worker, SIGSTOP);
    parent.kill();
    parent.wait();
    EXPECT_TRUE(eventually([&] { return parent_of(std::to_string(worker)) == 0; }));
    const std::filesystem::directory_iterator left(project / "tmp");
    EXPECT_EQ(std::distance(begin(left), end(left)), 1);
  }
}

// The other way round, an application that is killed in between leaves a folder that nobody removes.
TEST(WorkerProcess, LosesItsFolderBeforeItIsKilled) {
  const Scratch scratch;
  const ScopedVariable temporary("TMPDIR", scratch.path().c_str());
  const auto script = scratch.write("worker", "#!/bin/sh\nexec 9>../held\nexec sleep 60\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const Descriptor events(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  {
    const rtc::WorkerProcess worker(script);
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch / "held"); }));
    ASSERT_GE(::inotify_add_watch(events.get(), scratch.path().c_str(), IN_DELETE | IN_CLOSE_WRITE), 0);
  }
  std::array<char, 1024> seen{};
  ASSERT_GT(::read(events.get(), seen.data(), seen.size()), 0);
  inotify_event first{};
  std::memcpy(&first, seen.data(), sizeof first);
  EXPECT_EQ(first.mask, IN_DELETE | IN_ISDIR);
}

TEST_F(Nvrtc, CancellingEndsTheRunningCompile) {
  const Project project(one_kernel, {{"k.cu", slow_source()}});
  const Compiler compiler({.jobs = 1});
  Compilation running = compiler.start(project.settings());
  const int worker = busy_worker(::getpid());
  { // One that is still queued goes without waiting for a worker.
    const Compilation queued = compiler.start(project.settings().set("k.threads", 128));
    EXPECT_FALSE(queued.wait_for(50ms));
  }
  EXPECT_EQ(running.progress().total, 1U);
  running.cancel();
  EXPECT_THROW((void)running.get(), CancelledError);
  EXPECT_EQ(parent_of(std::to_string(worker)), 0);
}

TEST_F(Nvrtc, ReportsProgressInOrderAndPassesOnWhatAHandlerThrows) {
  const Project project(
      R"("kernels": {"a": {"source": "a.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 64},
                                      "c": {"source": "c.cu", "threads": 64}})",
      {{"a.cu", "__global__ void a() {}"}, {"b.cu", "__global__ void b() {}"}, {"c.cu", "__global__ void c() {}"}});
  EXPECT_THAT(Compiler().compile(project.settings(), {"b"}).kernels(), SizeIs(1));
  std::vector<std::size_t> done;
  (void)compile(project.settings(), {.on_progress = [&](const CompileProgress& progress) {
                  done.push_back(progress.done);
                  EXPECT_EQ(progress.total, 3U);
                  EXPECT_EQ(progress.cached, 1U);
                }});
  EXPECT_THAT(done, ElementsAre(1, 2, 3));
  const auto give_up = [](const CompileProgress& progress) {
    if (progress.done > 0) throw std::out_of_range("enough");
  };
  EXPECT_THROW((void)compile(project.settings(), {.cache = {.enabled = false}, .on_progress = give_up}),
               std::out_of_range);
  EXPECT_THAT(children_of(::getpid()), IsEmpty());
}

TEST_F(Nvrtc, AMissingOrForeignWorkerIsAClearError) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"},
                                     {"old-worker", "#!/bin/sh\nprintf '\\10\\0\\0\\0\\0\\0\\0\\0kiln 0.0' >&3\n"},
                                     {"no-worker", "#!/bin/sh\necho no such library >&2; exit 127\n"}});
  const auto why = [&](const std::filesystem::path& worker) {
    std::error_code ignored;
    std::filesystem::permissions(worker, std::filesystem::perms::owner_all, ignored);
    return thrown<UnavailableError>(
               [&] { return compile(project.settings(), {.worker = worker, .cache = {.enabled = false}}); })
        .diagnostic()
        .message;
  };
  EXPECT_THAT(why(project / "absent"), HasSubstr("absent, which is not an executable"));
  EXPECT_THAT(why(project / "old-worker"), HasSubstr("is from kiln 0.0, but this is"));
  EXPECT_THAT(why(project / "no-worker"), HasSubstr("exit code 127: no such library"));

  // Neither beside the command, nor looked for in the working directory.
  std::filesystem::create_directories(project / "alone/in/here");
  std::filesystem::copy_file(bin_folder() / "kiln", project / "alone/in/here/kiln");
  const Ran ran = run({project / "alone/in/here/kiln", "build", project.defaults(), "--target", "sm_90", "--no-cache"},
                      {}, bin_folder());
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.err, HasSubstr("the compile worker was not found"));
}

TEST(InProcess, NeedsNoWorker) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Project project(one_kernel, {{"k.cu", "__global__ void k(char) {}"}});
  const Image image = compile(project.settings("cpu"), {.worker = "/no/worker", .in_process = true});
  EXPECT_FALSE(image.kernel("k").cached);
}

TEST_F(Nvrtc, NeverReadsTheWorkingDirectoryEvenInProcess) {
  const Project project(one_kernel,
                        {{"k.cu", "#if __has_include(\"stray.h\")\n#error found\n#endif\n#include \"stray.h\""},
                         {"cwd/stray.h", "__global__ void k() {}"}});
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(project / "cwd");
  const auto error = thrown<CompileError>([&] { return compile(project.settings(), {.in_process = true}); });
  std::filesystem::current_path(before);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("k.cu:4"), HasSubstr("stray.h")));
}

} // namespace
} // namespace kiln::testing
