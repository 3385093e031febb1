#include "rtc/cache/lock_files.hpp"

#include "tests/unit/rtc/cache/fixture.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <csignal>

namespace kiln::testing {
namespace {

using namespace std::chrono_literals;
using rtc::cache::LockFiles;

class Locking : public CacheTest {
protected:
  /// Each stands for one process. By default it never times out, so only a known death frees a lock.
  [[nodiscard]] std::shared_ptr<LockFiles> rank(std::chrono::milliseconds timeout = 1h) const {
    return std::make_shared<LockFiles>(rtc::cache::Folder(folder, true), timeout);
  }

  /// A process that has taken the lock and is now stopped.
  [[nodiscard]] std::unique_ptr<Fork> stopped_holder() const {
    auto holder = std::make_unique<Fork>([&] {
      const auto lock_file = rank(100ms)->try_lock(key);
      std::raise(SIGSTOP);
      return "released";
    });
    ::waitpid(holder->pid(), nullptr, WUNTRACED);
    return holder;
  }

  Digest key = Digest::of("key");
};

TEST_F(Locking, ExcludesOthersUntilItIsDropped) {
  auto lock_file = rank()->try_lock(key);
  ASSERT_TRUE(lock_file);
  EXPECT_FALSE(rank()->try_lock(key));
  EXPECT_TRUE(rank()->try_lock(Digest::of("another")));
  lock_file.reset();
  EXPECT_THAT(files_of(Kind::lock, folder), IsEmpty());
  EXPECT_TRUE(rank()->try_lock(key));
}

TEST_F(Locking, LastsAsLongAsItsHolderLives) {
  const auto lock_file = rank(80ms)->try_lock(key);
  const auto waiter = rank(1s);
  for (const auto end = std::chrono::steady_clock::now() + 1500ms; std::chrono::steady_clock::now() < end;) {
    ASSERT_FALSE(waiter->try_lock(key));
    let_a_tick_pass();
  }
}

TEST_F(Locking, FromAKilledHolderTakesNoWaitReapedOrNot) {
  const auto holder = stopped_holder();
  EXPECT_FALSE(rank()->try_lock(key));
  holder->signal(SIGKILL);
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(holder->pid()), &ended, WEXITED | WNOWAIT);
  EXPECT_TRUE(rank()->try_lock(key));

  stopped_holder().reset();
  EXPECT_TRUE(rank()->try_lock(key));
  EXPECT_THAT(files_of(Kind::lock, folder), IsEmpty());
}

TEST_F(Locking, FromAStoppedHolderTakesABoundedWait) {
  const auto holder = stopped_holder();
  const auto waiter = rank(100ms);
  EXPECT_FALSE(waiter->try_lock(key));
  EXPECT_TRUE(eventually([&] { return waiter->try_lock(key) != nullptr; }));

  // When it goes on, it must not release a lock that is by now another's.
  const auto later = rank()->try_lock(key);
  holder->signal(SIGCONT);
  EXPECT_EQ(holder->result(), "released");
  EXPECT_FALSE(rank()->try_lock(key));
}

TEST_F(Locking, FromAnotherHostTrustsNeitherItsProcessIdNorItsClock) {
  for (const auto skew : {-100h, 100h}) {
    const fs::path file =
        scratch.write("cache/" + rtc::cache::file_name(Kind::lock, key, "0"), "another-host/1\n2147483647\n");
    fs::last_write_time(file, fs::file_time_type::clock::now() + skew);
    const auto waiter = rank(100ms);
    EXPECT_FALSE(waiter->try_lock(key));
    EXPECT_TRUE(eventually([&] { return waiter->try_lock(key) != nullptr; }));
  }
}

TEST_F(Locking, AnAbandonedLockGoesToOneWaiterOnly) {
  for (int round = 0; round < 20; ++round) {
    stopped_holder().reset();
    std::array<std::unique_ptr<rtc::CacheLock>, 8> won;
    std::barrier start(won.size());
    std::vector<std::jthread> waiters;
    waiters.reserve(won.size());
    for (std::unique_ptr<rtc::CacheLock>& lock_file : won)
      waiters.emplace_back([&] {
        start.arrive_and_wait();
        lock_file = rank()->try_lock(key);
      });
    waiters.clear();
    ASSERT_EQ(std::ranges::count_if(won, [](const auto& lock_file) { return lock_file != nullptr; }), 1);
  }
}

TEST_F(Locking, NeedsNoFileLocks) {
  const std::string result = Fork([&]() -> std::string {
                               if (!break_file_locks()) return "skip";
                               const Descriptor file(::open(toolchain.files[0].c_str(), O_RDWR | O_CLOEXEC));
                               if (::flock(file.get(), LOCK_EX) == 0 || ::lockf(file.get(), F_TLOCK, 0) == 0)
                                 return "locks still work";
                               const auto lock_file = rank()->try_lock(key);
                               if (!lock_file || rank()->try_lock(key)) return "locks do not exclude";
                               store("a");
                               return notices.texts.empty() ? find("a") : notices.texts[0];
                             }).result();
  if (result == "skip") GTEST_SKIP() << "this process may not filter its own system calls";
  EXPECT_EQ(result, "code of a");
}

} // namespace
} // namespace kiln::testing
