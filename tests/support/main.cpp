#include "tests/support/support.hpp"

// Some tests compile in their own process. There, hiprtc and comgr leak a few tables, and LLVM
// replaces the signal stack that AddressSanitizer would free.
extern "C" __attribute__((weak)) const char* __lsan_default_suppressions() {
  return "leak:libamd_comgr\nleak:libhiprtc\n";
}
extern "C" __attribute__((weak)) const char* __asan_default_options() { return "use_sigaltstack=0"; }

int main(int argc, char** argv) {
  ::testing::InitGoogleMock(&argc, argv);
  const kiln::TemporaryDirectory cache;
  const kiln::testing::ScopedVariable own_cache("KILN_CACHE_DIR", cache.path().c_str());
  const kiln::testing::ScopedVariable no_site_cache("KILN_SITE_CACHE", nullptr);
  if (RUN_ALL_TESTS() != 0) return 1;
  if (GTEST_FLAG_GET(list_tests)) return 0;
  // CTest sees only this code where one of its tests is a whole suite.
  const ::testing::UnitTest& all = *::testing::UnitTest::GetInstance();
  if (all.successful_test_count() > 0) return 0;
  return all.skipped_test_count() > 0 ? KILN_ALL_SKIPPED : 1;
}
