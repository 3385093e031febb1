#include "rtc/cache/upkeep.hpp"
#include "tests/support/cache/project.hpp"

#include <kiln/bundle.hpp>

#include <atomic>
#include <barrier>
#include <thread>

namespace kiln::testing {
namespace {

using namespace std::chrono_literals;

/// Starts them together, and fails the test if one throws.
void on_threads(int count, const std::function<void(int)>& work) {
  std::barrier start(count);
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i)
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      try {
        work(i);
      } catch (const std::exception& error) {
        ADD_FAILURE() << "thread " << i << ": " << error.what();
      }
    });
}

class Concurrency : public ::testing::Test {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Backend::cpu); }

  Project project{2};
  Scratch scratch;
  CompileOptions options{.jobs = 2, .cache = {.directory = scratch / "cache"}};
};

TEST_F(Concurrency, ThreadsCompileLoadAndLaunchThroughOneCompiler) {
  int calls = 0; // Unguarded: the two callbacks never overlap.
  options.cache.explain_misses = true;
  options.on_notice = [&](const Diagnostic&) { ++calls; };
  options.on_progress = [&](const CompileProgress&) { ++calls; };
  {
    const Compiler compiler(options);
    const Device device = Device::cpu();
    const Settings shared = project.settings("cpu");
    on_threads(8, [&](int thread) {
      for (int round = 0; round < 3; ++round) {
        const int scale = 1 + ((thread + round) % 2);
        const Module module = device.load(compiler.compile(Settings(shared).set("scale", scale)));
        EXPECT_EQ(answer_of(module, device, "k0"), Project::answer(0, scale));
        EXPECT_EQ(answer_of(module, device, "k1"), Project::answer(1, scale));
      }
    });
  }
  EXPECT_GT(calls, 0);
}

TEST_F(Concurrency, SeparateCompilersCompileEachKernelOnceBetweenThem) {
  const Settings settings = project.settings("cpu");
  std::atomic<std::size_t> compiled = 0;
  on_threads(6, [&](int) {
    const Image image = compile(settings, options);
    compiled += compiled_in(image).size();
    EXPECT_EQ(answer_of(image, "k1"), Project::answer(1));
  });
  EXPECT_EQ(compiled, 2);
}

TEST_F(Concurrency, CancellingSomeCompilesLeavesTheOthersRight) {
  const Compiler compiler(options);
  const Settings settings = project.settings("cpu");
  on_threads(4, [&](int thread) {
    if (thread == 0) {
      EXPECT_EQ(answer_of(compiler.compile(settings)), Project::answer(0));
      return;
    }
    for (int round = 0; round < 4; ++round) {
      const int scale = round % 2 == 0 ? 1 : (10 * thread) + round; // Half of them want what thread 0 wants.
      Compilation compilation = compiler.start(Settings(settings).set("scale", scale));
      if (thread == 1) continue; // Dropping it cancels it too.
      const std::jthread canceller([&] {
        if (!compilation.wait_for(round * 15ms)) compilation.cancel();
        EXPECT_LE(compilation.progress().done, 2);
      });
      try {
        EXPECT_EQ(answer_of(compilation.get()), Project::answer(0, scale));
      } catch (const CancelledError&) {
        EXPECT_TRUE(compilation.wait_for(0ms));
      }
    }
  });
}

TEST_F(Concurrency, AModuleKeepsRunningWhileItsSuccessorIsBuiltAndSwappedIn) {
  const Device device = Device::cpu();
  std::mutex mutex;
  Module current = device.load(compile(project.settings("cpu", 1), options));
  on_threads(4, [&](int thread) {
    if (thread == 0) {
      Module next = device.load(compile(project.settings("cpu", 2), options));
      const std::lock_guard lock(mutex);
      current = std::move(next);
      return;
    }
    for (int scale = 1; scale == 1 && !HasFailure(); std::this_thread::sleep_for(5ms)) {
      const Module module = (std::lock_guard(mutex), current);
      scale = module.settings().value<int>("scale");
      EXPECT_EQ(answer_of(module, device, "k1"), Project::answer(1, scale));
    }
  });
}

TEST_F(Concurrency, ThreadsShareOneKernelOneStreamAndOneBundle) {
  const Settings settings = project.settings("cpu");
  write_bundle(scratch / "app.bundle", std::array{compile(settings, options)});
  const Compiler from_bundle({.cache = {.enabled = false}, .bundles = {scratch / "app.bundle"}});
  const Device device = Device::cpu();
  const Stream stream = device.stream();
  const auto kernel = device.load(from_bundle.compile(settings)).kernel<void(int*)>("k1");
  constexpr int threads = 6;
  constexpr int launches = 20;
  const Buffer<int> out(device, threads * launches);
  on_threads(threads, [&](int thread) {
    EXPECT_THAT(compiled_in(from_bundle.compile(settings)), IsEmpty());
    for (int i = 0; i < launches; ++i) kernel.launch(blocks(1), stream, out.data() + (thread * launches) + i);
    stream.synchronize();
  });
  EXPECT_THAT(out.download(stream), ::testing::Each(Project::answer(1)));
}

TEST_F(Concurrency, TheCacheIsClearedUnderThreadsThatUseIt) {
  const Compiler compiler(options);
  const Settings settings = project.settings("cpu");
  (void)compiler.compile(settings, {"k1"});
  on_threads(4, [&](int thread) {
    for (int round = 0; round < 4; ++round) {
      if (thread == 0 && round == 1) clear(rtc::cache::Folder(options.cache.directory, true));
      EXPECT_EQ(answer_of(compiler.compile(settings, {"k1"}), "k1"), Project::answer(1));
    }
  });
}

} // namespace
} // namespace kiln::testing
