#include "tests/unit/rtc/cache/fixture.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

class CacheCommand : public CacheTest {
protected:
  CacheCommand() {
    for (const char* kernel : {"a", "b", "c"}) {
      open().store(key_of(kernel), {}, binary_of(kernel));
      let_a_tick_pass();
    }
  }

  [[nodiscard]] Ran kiln_cache(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"kiln", "cache"});
    return run(arguments, {{"KILN_CACHE_DIR", folder}});
  }
  [[nodiscard]] nlohmann::json json_of(std::vector<std::string> arguments, int code = 0) const {
    arguments.emplace_back("--json");
    const Ran ran = kiln_cache(arguments);
    EXPECT_EQ(ran.code, code) << ran.err;
    return nlohmann::json::parse(ran.out);
  }
};

TEST_F(CacheCommand, InfoCountsEntriesAndSites) {
  const ScopedVariable limit("KILN_CACHE_SIZE", "1M");
  EXPECT_EQ(kiln_cache({"info"}).out,
            "folder  " + folder.string() + "\nholds   3 entries (12.0 KiB)\nlimit   1.0 MiB\n");
  const ScopedVariable site("KILN_SITE_CACHE", folder.c_str());
  const nlohmann::json info = json_of({"info", "--cache", scratch / "new"});
  EXPECT_EQ(info["entries"], 0);
  EXPECT_EQ(info["max_bytes"], 1 << 20);
  EXPECT_EQ(info["sites"][0]["entries"], 3);
  EXPECT_FALSE(fs::exists(scratch / "new"));
}

TEST_F(CacheCommand, VerifyNamesDamageAndRemovesItOnlyOnRequest) {
  EXPECT_EQ(json_of({"verify"})["intact"], 3);
  const fs::path damaged = entries_in(folder).at(1);
  flip_bit(damaged, 64);
  EXPECT_THAT(kiln_cache({"verify"}).err, StartsWith(damaged.string() + ": error: this file is damaged"));
  EXPECT_EQ(json_of({"verify"}, 1)["damaged"], nlohmann::json::array({damaged.filename().string()}));
  EXPECT_EQ(json_of({"verify", "--remove"})["removed"], 1);
  EXPECT_EQ(kiln_cache({"verify"}).out, "2 entries intact, 0 damaged\n");
}

TEST_F(CacheCommand, PruneRemovesTheLeastRecentlyUsed) {
  EXPECT_EQ(json_of({"prune"})["removed_entries"], 0);
  ASSERT_TRUE(open().find(key_of("a"), {}));
  EXPECT_EQ(kiln_cache({"prune", "--max-size", "8K"}).out, "removed 1 entry (4.0 KiB), kept 2 entries (8.0 KiB)\n");
  EXPECT_FALSE(open().find(key_of("b"), {}));
  EXPECT_TRUE(open().find(key_of("a"), {}));
}

TEST_F(CacheCommand, PruneRemovesLitterButNotWhatIsInUse) {
  const auto lock_file = open().try_lock(key_of("running"), {});
  const fs::path fresh = scratch.write("cache/" + file_name(Kind::temporary, Digest::of("fresh")), "");
  const fs::path old = scratch.write("cache/" + file_name(Kind::temporary, Digest::of("old")), "");
  fs::last_write_time(old, fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_EQ(json_of({"prune"})["entries"], 3);
  EXPECT_THAT(files_of(Kind::temporary, folder), ElementsAre(fresh));
  EXPECT_THAT(files_of(Kind::lock, folder), SizeIs(1));
}

TEST_F(CacheCommand, ClearAndPruneDeleteNothingOfAnothers) {
  const std::string hex(32, 'a');
  const std::vector<std::string> foreign{"thesis.tex",
                                         "notes.kiln-entry",
                                         hex,
                                         hex + ".cubin",
                                         hex + ".kiln-entry.backup",
                                         hex + "-mine.kiln-entry",
                                         "sub/" + hex + ".kiln-entry",
                                         hex + ".kiln-hash/inside"};
  for (const std::string& name : foreign) scratch.write("cache/" + name, "mine");
  fs::create_symlink(scratch.write("outside", "mine"), folder / (hex + ".kiln-entry"));
  for (const std::vector<std::string>& verb : {std::vector<std::string>{"prune", "--max-size", "0"}, {"clear"}}) {
    store("d");
    EXPECT_EQ(json_of(verb)["entries"], 0);
    EXPECT_THAT(entries_in(folder), IsEmpty());
    for (const std::string& name : foreign) EXPECT_EQ(scratch.read("cache/" + name), "mine");
    EXPECT_EQ(scratch.read("outside"), "mine");
  }
}

TEST_F(CacheCommand, ClearLeavesAnEmptyFolder) {
  store("d");
  EXPECT_EQ(json_of({"clear"})["removed_entries"], 4);
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(CacheCommand, RefusesBadUsageAndRemovesNothing) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "subcommand"},
      {{"prune", "--max-size", "half"}, "--max-size is 'half', which is not a size"},
      {{"clear", "--cache", toolchain.files[0]}, "cannot list this cache: Not a directory"}};
  for (const auto& [arguments, message] : cases) {
    const Ran ran = kiln_cache(arguments);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
  EXPECT_THAT(entries_in(folder), SizeIs(3));
}

} // namespace
} // namespace kiln::testing
