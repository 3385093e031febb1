#include "rtc/cache/entry.hpp"
#include "rtc/cache/snapshot.hpp"
#include "tests/unit/rtc/cache/fixture.hpp"

namespace kiln::testing {
namespace {

class Identity : public CacheTest {
protected:
  Identity() { let_a_tick_pass(); }
  [[nodiscard]] Digest code() { return open().identify(toolchain, false).code; }
  [[nodiscard]] Digest headers() { return open().identify(toolchain, true).headers; }
};

TEST_F(Identity, FollowsContentAndNeitherTimeNorPlace) {
  const Digest first = code();
  fs::last_write_time(toolchain.files[0], fs::file_time_type::clock::now());
  EXPECT_EQ(code(), first);
  let_a_tick_pass();
  EXPECT_EQ(code(), first);
  overwrite(toolchain.files[0], "version 2");
  EXPECT_NE(code(), first);
  toolchain.files = {scratch.write("moved/libcompiler.so", "version 1")};
  EXPECT_EQ(code(), first);
}

TEST_F(Identity, CoversEveryLibraryAndTheProcessor) {
  toolchain.files.push_back(scratch.write("toolkit/llvm.so", "one"));
  const Digest first = code();
  overwrite(toolchain.files[1], "two");
  const Digest second = code();
  toolchain.traits = "znver4";
  EXPECT_THAT((std::set{first, second, code()}), SizeIs(3));
}

TEST_F(Identity, CoversEveryPartOfALargeFile) {
  constexpr std::size_t size = (9 << 20) + 5;
  overwrite(toolchain.files[0], std::string(size, 'x'));
  std::set seen{code()};
  for (const std::size_t byte : {std::size_t{0}, std::size_t{4 << 20}, size - 1}) {
    flip_bit(toolchain.files[0], 8 * byte);
    EXPECT_TRUE(seen.insert(code()).second) << byte;
  }
}

TEST_F(Identity, IsRememberedInsteadOfReadAgain) {
  const Digest real = code();
  const fs::path memory = files_of(Kind::hash, folder).at(0);
  const std::string name = memory.filename();
  overwrite(memory, rtc::cache::Entry{.name = name, .files = Digest::of("planted")}.encode());
  EXPECT_NE(code(), real);
  flip_bit(memory, 700);
  EXPECT_EQ(code(), real) << "a damaged memory is worked out again";
}

TEST_F(Identity, SeesChangesThatComeFasterThanTheClockTicks) {
  std::set<Digest> seen;
  for (int version = 100; version < 300; ++version) {
    overwrite(toolchain.files[0], std::to_string(version));
    ASSERT_TRUE(seen.insert(code()).second) << version;
  }
}

TEST_F(Identity, OfHeadersCoversEditsNewFilesAndNames) {
  std::set seen{headers()};
  overwrite(scratch / "toolkit/include/cub/a.h", "two");
  EXPECT_TRUE(seen.insert(headers()).second);
  scratch.write("toolkit/include/cub/deep/b.h", "");
  EXPECT_TRUE(seen.insert(headers()).second);
  fs::rename(scratch / "toolkit/include/cub/a.h", scratch / "toolkit/include/cub/aa.h");
  const Digest last = headers();
  EXPECT_TRUE(seen.insert(last).second);

  fs::create_directory_symlink("..", scratch / "toolkit/include/cub/loop");
  fs::rename(scratch / "toolkit/include", scratch / "moved");
  toolchain.header_dirs = {scratch / "moved"};
  EXPECT_EQ(headers(), last);
}

TEST_F(Identity, OfHeadersCountsOnlyForBinariesThatReadThem) {
  rtc::CacheKey reader = key_of("reader");
  reader.reads_toolkit = true;
  rtc::Cache cache = open();
  const rtc::ToolchainIdentity identity = cache.identify(toolchain, true);
  cache.store(reader, identity, binary_of("reader"));
  cache.store(key_of("plain"), identity, binary_of("plain"));
  EXPECT_EQ(find(reader), "reader");
  overwrite(scratch / "toolkit/include/cub/a.h", "two");
  EXPECT_EQ(find(reader), "miss");
  EXPECT_EQ(find("plain"), "plain");
}

class SystemHeaders : public CacheTest {
protected:
  SystemHeaders() { binary.provenance.inputs.headers = {header}; }

  fs::path header = scratch.write("usr/include/cmath", "one");
  rtc::Binary binary = binary_of("code");
};

TEST_F(SystemHeaders, MustBeUnchangedForAHit) {
  store(key_of("a"), binary);
  rtc::Cache cache = open();
  const auto hits = [&] { return cache.find(key_of("a"), cache.identify(toolchain, false)).has_value(); };
  EXPECT_TRUE(hits());
  fs::last_write_time(header, fs::file_time_type::clock::now());
  EXPECT_TRUE(hits());
  overwrite(header, "two");
  EXPECT_FALSE(hits());
  overwrite(header, "one");
  EXPECT_TRUE(hits());
  fs::remove(header);
  EXPECT_FALSE(hits());
}

TEST_F(SystemHeaders, OrACompilerThatChangeDuringACompileKeepItsBinaryOut) {
  rtc::CacheKey key = key_of("a");
  key.reads_toolkit = true;
  for (const fs::path& changed : {header, fs::path(toolchain.files[0]), scratch / "toolkit/include/cub/a.h"}) {
    rtc::Cache cache = open();
    const rtc::ToolchainIdentity identity = cache.identify(toolchain, true);
    let_a_tick_pass();
    overwrite(changed, "new");
    cache.store(key, identity, binary);
    EXPECT_THAT(entries_in(folder), IsEmpty()) << changed;
  }
}

class WhyMissed : public SystemHeaders {
protected:
  [[nodiscard]] std::string why(const rtc::CacheKey& key) {
    options.explain_misses = true;
    rtc::Cache cache = open();
    cache.explain_miss(key, cache.identify(toolchain, false));
    return notices.texts.back();
  }
};

TEST_F(WhyMissed, IsSaidOnlyOnRequest) {
  open().explain_miss(key_of("a"), {});
  EXPECT_THAT(notices.texts, IsEmpty());
  EXPECT_EQ(why(key_of("a")), "notice: cache miss for a: it was never compiled for this target, or has been evicted");
}

TEST_F(WhyMissed, NamesWhatDiffersFromTheNearestEntry) {
  store(key_of("a", "4"), binary);
  rtc::CacheKey far = key_of("a", "8");
  far.fields.push_back({"options", "-G"});
  store(far, binary);
  store(key_of("b", "2"), binary);
  EXPECT_EQ(why(key_of("a", "2")), "notice: cache miss for a: value unroll is 2, not 4");

  rtc::CacheKey edited = key_of("a");
  edited.digest = {};
  edited.fields[2].value = Digest::of("edited").hex();
  EXPECT_THAT(why(edited), ::testing::EndsWith(": file k.cu differs"));
  edited.fields[2].name = "file new.cu";
  EXPECT_THAT(why(edited), HasSubstr("file new.cu is new, file k.cu is no longer used"));
}

TEST_F(WhyMissed, NamesCausesOutsideTheProgram) {
  store(key_of("a"), binary);
  rtc::CacheKey upgraded = key_of("a");
  upgraded.generated = Digest::of("another kiln");
  EXPECT_THAT(why(upgraded), HasSubstr("kiln itself"));
  overwrite(header, "two");
  EXPECT_THAT(why(key_of("a")), HasSubstr("a system header that it includes differs"));
  overwrite(toolchain.files[0], "version 2");
  EXPECT_THAT(why(key_of("a")), HasSubstr("the compiler differs"));
  overwrite(toolchain.files[0], "version 1");
  flip_bit(entries_in(folder).at(0), 900);
  EXPECT_THAT(why(key_of("a")), HasSubstr("its entry is damaged"));
}

} // namespace
} // namespace kiln::testing
