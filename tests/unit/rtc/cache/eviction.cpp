#include "rtc/cache/upkeep.hpp"
#include "tests/unit/rtc/cache/fixture.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>

namespace kiln::testing {
namespace {

using rtc::cache::block_size;

class Eviction : public CacheTest {
protected:
  [[nodiscard]] std::uint64_t stored_bytes() const { return rtc::cache::measure({folder, true}).bytes; }

  /// How often `action` did one of `events` to the folder itself, and to files in it.
  [[nodiscard]] std::pair<int, int> count_events(std::uint32_t events, const std::function<void()>& action) const {
    const Descriptor watch(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    EXPECT_GE(::inotify_add_watch(watch.get(), folder.c_str(), events), 0);
    action();
    std::vector<char> buffer(2 << 20);
    const ssize_t size = ::read(watch.get(), buffer.data(), buffer.size());
    std::pair<int, int> counts;
    inotify_event event{};
    for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(sizeof event + event.len)) {
      std::memcpy(&event, buffer.data() + at, sizeof event);
      ++(event.len == 0 ? counts.first : counts.second);
    }
    return counts;
  }
};

TEST_F(Eviction, KeepsTheCacheWithinItsLimitAcrossStarts) {
  const ScopedVariable limit("KILN_CACHE_SIZE", "80K");
  for (int i = 0; i < 60; ++i) {
    store(std::to_string(i));
    ASSERT_LE(stored_bytes(), 80 << 10);
  }
  EXPECT_GE(stored_bytes(), 72 << 10);
}

TEST_F(Eviction, TakesTheLeastRecentlyUsedAndNotTheOldest) {
  options.max_bytes = 40 * block_size;
  const auto store_large = [&](const std::string& kernel) {
    let_a_tick_pass();
    store(key_of(kernel), binary_of(std::string(10 * block_size, 'x')));
  };
  for (const char* kernel : {"a", "b", "c"}) store_large(kernel);
  let_a_tick_pass();
  ASSERT_NE(find("a"), "miss");
  store_large("d");
  EXPECT_EQ(find("b"), "miss");
  for (const char* kernel : {"a", "c", "d"}) EXPECT_NE(find(kernel), "miss") << kernel;
}

TEST_F(Eviction, ListsTheFolderOnlyNowAndThen) {
  options.max_bytes = 300 * block_size;
  store("first");
  const auto listings = [&](int from, int to) {
    return count_events(IN_OPEN,
                        [&] {
                          for (int i = from; i < to; ++i) store(std::to_string(i));
                        })
        .first;
  };
  EXPECT_EQ(listings(0, 290), 0);
  EXPECT_THAT(listings(290, 590), AllOf(::testing::Ge(9), ::testing::Le(11)));
}

TEST_F(Eviction, CostsARepeatedWarmStartNoWriteAndNoListing) {
  let_a_tick_pass();
  for (const char* kernel : {"a", "b", "c"}) store(kernel);
  const auto start = [&] {
    rtc::Cache cache = open();
    const rtc::ToolchainIdentity identity = cache.identify(toolchain, false);
    for (const char* kernel : {"a", "b", "c"}) EXPECT_TRUE(cache.find(key_of(kernel), identity));
  };
  let_a_tick_pass();
  start();
  EXPECT_EQ(count_events(IN_OPEN, start), std::pair(0, 4)) << "three entries and the compiler's hash";
  EXPECT_EQ(count_events(IN_ATTRIB | IN_MODIFY | IN_CREATE, start), std::pair(0, 0));
}

TEST_F(Eviction, RecoversFromALostOrClosedSizeCounter) {
  for (int i = 0; i < 30; ++i) store(std::to_string(i));
  options.max_bytes = 20 * block_size;
  fs::remove(folder / "usage.kiln-ledger");
  store("after the loss");
  EXPECT_LE(stored_bytes(), options.max_bytes);

  fs::permissions(folder / "usage.kiln-ledger", fs::perms(0444));
  Fork colleague([&] {
    give_up_privileges();
    rtc::Cache cache = open();
    for (int i = 0; i < 50; ++i) {
      cache.store(key_of("colleague", std::to_string(i)), {}, binary_of("code"));
      if (stored_bytes() > options.max_bytes) return "over the limit";
    }
    return "within the limit";
  });
  EXPECT_EQ(colleague.result(), "within the limit");
}

TEST_F(Eviction, DoesNotEmptyTheCacheForABinaryThatCannotFit) {
  options.max_bytes = 10 * block_size;
  store("small");
  store(key_of("huge"), binary_of(std::string(10 * block_size, 'x')));
  EXPECT_EQ(find("small"), "code of small");
  EXPECT_THAT(notices.texts, ElementsAre(HasSubstr("is not cached, because the cache's limit is 40.0 KiB")));
}

TEST_F(Eviction, GivesReadersTheRightCodeOrAMiss) {
  options.max_bytes = 6 * block_size;
  const Fork evictor([&]() -> std::string {
    for (int i = 0;; ++i) store(std::to_string(i % 10));
  });
  int hits = 0;
  int misses = 0;
  EXPECT_TRUE(eventually([&] {
    for (int i = 0; i < 10; ++i) {
      const std::string found = find(std::to_string(i));
      EXPECT_THAT(found, ::testing::AnyOf("miss", "code of " + std::to_string(i)));
      ++(found == "miss" ? misses : hits);
    }
    return hits > 200 && misses > 200;
  }));
  EXPECT_THAT(notices.texts, IsEmpty());
}

} // namespace
} // namespace kiln::testing
