#include "tests/fuzz/parsers/harness.hpp"
#include "tests/support/support.hpp"

namespace kiln::testing {
namespace {

TEST(Fuzz, EverySeedAndEveryEarlierFindPassesItsHarness) {
  for (const auto& [name, harness] : fuzz::harnesses()) {
    const std::filesystem::path folder = source_path("tests/fuzz/seeds") / name;
    ASSERT_FALSE(std::filesystem::is_empty(folder)) << folder;
    for (const auto& seed : std::filesystem::directory_iterator(folder))
      EXPECT_NO_THROW(harness(read_file(seed.path()).value())) << seed.path();
  }
}

TEST(Fuzz, AMatrixSurvivesEveryCutAndChangedByte) {
  for (const auto& seed : std::filesystem::directory_iterator(source_path("tests/fuzz/seeds/matrix"))) {
    const std::string text = read_file(seed.path()).value();
    for (std::size_t at = 0; at < text.size(); ++at) {
      EXPECT_NO_THROW(fuzz::matrix_market(text.substr(0, at)));
      for (const char c : {'\0', '\n', ' ', '%', '-', '0', '9', '\xc2'})
        EXPECT_NO_THROW(fuzz::matrix_market(std::string(text).replace(at, 1, 1, c)));
    }
  }
}

TEST(Fuzz, AModuleSurvivesAChangeToAnyByteOfItsHeaders) {
  constexpr std::size_t headers = 300;
  for (const auto& seed : std::filesystem::directory_iterator(source_path("tests/fuzz/seeds/application"))) {
    const std::string bytes = read_file(seed.path()).value();
    for (std::size_t at = 0; at < std::min(headers, bytes.size()); ++at)
      for (const char c : {'\0', '\x7f', '\xff'})
        EXPECT_NO_THROW(fuzz::application_module(std::string(bytes).replace(at, 1, 1, c))) << seed.path() << at;
  }
}

} // namespace
} // namespace kiln::testing
