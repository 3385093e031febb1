#include "rtc/cache/entry.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"
#include "tests/unit/rtc/cache/fixture.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace kiln::testing {
namespace {

using Entries = CacheTest;

TEST_F(Entries, ComeBackWhole) {
  const rtc::Binary binary = binary_of(std::string("\0\x7f"
                                                   "ELF\xff",
                                                   6));
  store(key_of("a"), binary);
  rtc::Cache cache = open();
  EXPECT_EQ(wire::pack(cache.find(key_of("a"), cache.identify(toolchain, false)).value()),
            wire::pack(rtc::Product(binary)));
  EXPECT_EQ(find(key_of("a", "2")), "miss");
  EXPECT_THAT(notices.texts, IsEmpty());
}

TEST_F(Entries, AreKeyedByWhatKilnGenerates) {
  store("a");
  rtc::CacheKey key = key_of("a");
  key.generated = Digest::of("another wrapper");
  EXPECT_EQ(find(key), "miss");
}

TEST_F(Entries, AreNeitherReadNorWrittenWhenTheCacheIsOff) {
  store("a");
  options.enabled = false;
  store("b");
  EXPECT_EQ(find("a"), "miss");
  EXPECT_THAT(entries_in(folder), SizeIs(1));
  rtc::Cache cache = open();
  const auto first = cache.try_lock(key_of("a"), {});
  EXPECT_TRUE(first && cache.try_lock(key_of("a"), {}));
}

TEST_F(Entries, MissWhereverTheyAreCutOrChanged) {
  store("a");
  const fs::path file = entries_in(folder).at(0);
  const std::string whole = read_file(file).value();
  for (std::size_t i = 0; i < whole.size(); ++i) {
    overwrite(file, whole.substr(0, i));
    ASSERT_EQ(find("a"), "miss") << "cut at " << i;
    overwrite(file, whole);
    flip_bit(file, (8 * i) + (i % 8));
    ASSERT_EQ(find("a"), "miss") << "flipped in " << i;
  }
  overwrite(file, whole + "x");
  EXPECT_EQ(find("a"), "miss");
}

TEST_F(Entries, ThatAreDamagedGiveOneNoticeAndAreReplaced) {
  store("a");
  store("b");
  for (const fs::path& file : entries_in(folder)) fs::resize_file(file, 40);
  rtc::Cache cache = open();
  const rtc::ToolchainIdentity identity = cache.identify(toolchain, false);
  for (const char* kernel : {"a", "b"}) {
    EXPECT_FALSE(cache.find(key_of(kernel), identity));
    cache.store(key_of(kernel), identity, binary_of("rebuilt"));
    EXPECT_EQ(find(kernel), "rebuilt");
  }
  EXPECT_THAT(notices.texts, ElementsAre(HasSubstr(".kiln-entry: notice: this cache entry is damaged")));
}

TEST_F(Entries, AreNotTakenUnderAnothersName) {
  store("a");
  const fs::path first = entries_in(folder).at(0);
  store("b");
  for (const fs::path& file : entries_in(folder))
    if (file != first) fs::copy_file(first, file, fs::copy_options::overwrite_existing);
  EXPECT_EQ(find("b"), "miss");
}

TEST_F(Entries, OfAnotherFormatAreNotRead) {
  store("a");
  const fs::path file = entries_in(folder).at(0);
  rtc::cache::FileHeader newer = rtc::cache::entry_header;
  ++newer.format;
  overwrite(file, newer.prepend_to(rtc::cache::entry_header.open(read_file(file).value()).content));
  EXPECT_EQ(find("a"), "miss");
}

TEST_F(Entries, ThatBecamePipesDoNotBlock) {
  store("a");
  const fs::path file = entries_in(folder).at(0);
  fs::remove(file);
  ASSERT_EQ(::mkfifo(file.c_str(), 0600), 0);
  EXPECT_EQ(find("a"), "miss");
  store("a");
  EXPECT_EQ(find("a"), "code of a");
}

TEST_F(Entries, AreNeverSeenHalfWritten) {
  const auto code = [](int round) { return std::string(100'000, static_cast<char>('a' + (round % 2))); };
  store(key_of("a"), binary_of(code(0)));
  const Fork writer([&]() -> std::string {
    for (int round = 0;; ++round) store(key_of("a"), binary_of(code(round)));
  });
  for (int round = 0; round < 300; ++round) {
    const std::string found = find("a");
    ASSERT_TRUE(found == code(0) || found == code(1)) << found.substr(0, 20);
  }
}

TEST_F(Entries, HonourTheUmask) {
  for (const mode_t mask : {0002, 0022, 0077}) {
    options.directory = scratch / std::to_string(mask) / "cache";
    let_a_tick_pass();
    const mode_t before = ::umask(mask);
    store("a");
    const auto lock_file = open().try_lock(key_of("b"), {});
    ::umask(before);
    EXPECT_EQ(fs::status(options.directory).permissions(), fs::perms(0777 & ~mask));
    int files = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(options.directory)) {
      EXPECT_EQ(file.status().permissions(), fs::perms(0666 & ~mask)) << file;
      ++files;
    }
    EXPECT_EQ(files, 4) << "an entry, a hash, a lock file and the size counter";
  }
}

class BadDisk : public CacheTest {
protected:
  /// Looks for "old", then compiles three kernels as the scheduler would. Gives what was found, and the notices.
  std::string start() {
    rtc::Cache cache = open();
    const rtc::ToolchainIdentity identity = cache.identify(toolchain, true);
    const bool found = cache.find(key_of("old"), identity).has_value();
    for (const char* kernel : {"a", "b", "c"}) {
      const auto lock_file = cache.try_lock(key_of(kernel), identity);
      if (!lock_file) return "no lock";
      cache.store(key_of(kernel), identity, binary_of(std::string(100'000, 'x')));
    }
    return (found ? "hit\n" : "miss\n") + join(notices.texts, "\n");
  }

  [[nodiscard]] std::string one_notice(int code) const {
    return "notice: cannot write to the cache " + folder.string() + ": " + errno_text(code) +
           "; kernels will be compiled again at the next start";
  }
};

TEST_F(BadDisk, ReadOnlyStillHitsAndGivesOneNotice) {
  store("old");
  for (const fs::path& hash : files_of(Kind::hash, folder)) fs::remove(hash);
  fs::permissions(folder, fs::perms(0555));
  EXPECT_EQ(Fork([&] { return give_up_privileges(), start(); }).result(), "hit\n" + one_notice(EACCES));
  fs::permissions(folder, fs::perms(0755));
}

TEST_F(BadDisk, AFileInPlaceOfTheFolderGivesOneNotice) {
  scratch.write("cache", "mine");
  EXPECT_EQ(start(), "miss\n" + one_notice(ENOTDIR));
  EXPECT_EQ(scratch.read("cache"), "mine");
}

TEST_F(BadDisk, FullGivesOneNoticeAndLeavesNoTemporaryFile) {
  fs::create_directory(folder);
  const std::string result = Fork([&]() -> std::string {
                               if (!mount_small_disk(folder, 64 << 10)) return "skip";
                               store("old");
                               const std::string text = start();
                               return files_of(Kind::temporary, folder).empty() ? text : "a temporary file is left";
                             }).result();
  if (result == "skip") GTEST_SKIP() << "this process may not mount a small disk";
  EXPECT_EQ(result, "hit\n" + one_notice(ENOSPC));
}

TEST_F(BadDisk, AFileSizeLimitRaisesNoSignal) {
  store("old");
  for (const rlim_t bytes : {0, 1000}) {
    Fork limited([&] {
      const rlimit limit{bytes, bytes};
      ::setrlimit(RLIMIT_FSIZE, &limit);
      return start();
    });
    EXPECT_EQ(limited.result(), "hit\n" + one_notice(EFBIG));
  }
}

TEST_F(BadDisk, ThatTakesNothingMakesNobodyWait) {
  Fork limited([&] {
    const auto held = open().try_lock(key_of("b"), {});
    const rlimit limit{0, 0};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    rtc::Cache cache = open();
    const bool before = cache.try_lock(key_of("b"), {}) != nullptr;
    cache.store(key_of("a"), {}, binary_of("a"));
    return !before && cache.try_lock(key_of("b"), {}) ? "goes on" : "waits";
  });
  EXPECT_EQ(limited.result(), "goes on");
}

} // namespace
} // namespace kiln::testing
