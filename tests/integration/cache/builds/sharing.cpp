#include "src/support/text.hpp"
#include "tests/integration/cache/builds/fixture.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

class SharedCache : public BuildTest {
protected:
  SharedCache() { options.cache.explain_misses = false; }
  void SetUp() override { KILN_NEEDS_COMPILER(Backend::cuda); }

  /// The kernels that a start had to compile, and its notices.
  [[nodiscard]] std::string start(int scale = 1) {
    const std::string compiled = join(compiled_in(build("sm_90", scale)), " ");
    return "compiled [" + compiled + "] notices [" + join(notices.texts, " | ") + "]";
  }

  fs::path folder = options.cache.directory;
};

TEST_F(SharedCache, IsCompiledOnceBetweenSixteenRanksThatShareTheWork) {
  if (find_program("mpirun").empty()) GTEST_SKIP() << "needs mpirun";
  constexpr int ranks = 16;
  constexpr int kernels = 24;
  const Project farm(kernels);
  const Ran ran = run({"mpirun", "-np", std::to_string(ranks), "sh", "-c",
                       R"(exec "$0" build "$1" --target sm_90 --jobs 1 --cache cache --json > "rank.$$")",
                       find_program("kiln"), farm.defaults()},
                      {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                       {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                       {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                       {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                       {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                       {"OMPI_MCA_plm_rsh_agent", "false"}},
                      scratch.path());
  ASSERT_EQ(ran.code, 0) << ran.err;

  std::map<std::string, int> compiles;
  std::vector<int> shares;
  for (const fs::directory_entry& file : fs::directory_iterator(scratch.path())) {
    if (!file.is_regular_file()) continue;
    const nlohmann::json report = nlohmann::json::parse(read_file(file).value());
    int& share = shares.emplace_back();
    for (const nlohmann::json& kernel : report["targets"][0]["kernels"]) {
      compiles[kernel["name"]] += kernel["cached"] ? 0 : 1;
      share += kernel["cached"] ? 0 : 1;
    }
  }
  ASSERT_THAT(shares, SizeIs(ranks));
  EXPECT_THAT(compiles, AllOf(SizeIs(kernels), ::testing::Each(::testing::Pair(::testing::_, 1))));
  EXPECT_LE(std::ranges::max(shares), kernels / 2);
  EXPECT_THAT(files_of(rtc::cache::Kind::lock, folder), IsEmpty());
}

TEST_F(SharedCache, RebuildsAndReplacesATruncatedEntry) {
  EXPECT_EQ(start(), "compiled [k0] notices []");
  fs::resize_file(entries_in(folder).at(0), 1000);
  EXPECT_THAT(start(), AllOf(StartsWith("compiled [k0]"), HasSubstr("damaged"), Not(HasSubstr(" | "))));
  EXPECT_EQ(start(), "compiled [] notices []");
}

TEST_F(SharedCache, ThatIsReadOnlyHitsInSilenceAndMissesWithOneNotice) {
  ASSERT_THAT(start(), StartsWith("compiled [k0]"));
  fs::permissions(folder, fs::perms(0555));
  EXPECT_EQ(Fork([&] { return give_up_privileges(), start(); }).result(), "compiled [] notices []");
  EXPECT_THAT(Fork([&] { return give_up_privileges(), start(2); }).result(),
              AllOf(StartsWith("compiled [k0] notices [notice: cannot write to the cache"), Not(HasSubstr(" | "))));
  fs::permissions(folder, fs::perms(0755));
}

TEST_F(SharedCache, WorksWithoutFileLocks) {
  const std::string result = Fork([&]() -> std::string {
                               if (!break_file_locks()) return "skip";
                               const std::string cold = start();
                               return cold + ", then " + start();
                             }).result();
  if (result == "skip") GTEST_SKIP() << "this process may not filter its own system calls";
  EXPECT_EQ(result, "compiled [k0] notices [], then compiled [] notices []");
}

TEST_F(SharedCache, FilledByTheCommandUnderAGroupsUmaskServesAsASiteFolder) {
  const Ran ran = run({"sh", "-c", R"(umask 002; exec "$0" build "$1" --target sm_90 --cache "$2")",
                       find_program("kiln"), project.defaults(), folder});
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_EQ(fs::status(entries_in(folder).at(0)).permissions(), fs::perms(0664));
  options.cache = {.directory = scratch / "own", .site_directories = {folder}};
  EXPECT_EQ(start(), "compiled [] notices []");
  EXPECT_EQ(start(2), "compiled [k0] notices []");
  EXPECT_THAT(entries_in(folder), SizeIs(1));
  EXPECT_THAT(entries_in(scratch / "own"), SizeIs(1));
}

} // namespace
} // namespace kiln::testing
