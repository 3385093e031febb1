#pragma once

#include "rtc/cache/cache.hpp"
#include "tests/support/cache/faults.hpp"

#include <thread>

namespace kiln::testing {

namespace fs = std::filesystem;
using rtc::cache::Kind;

inline rtc::CacheKey key_of(const std::string& kernel, const std::string& unroll = "4",
                            const std::string& target = "sm_90") {
  rtc::CacheKey key{.label = target + " " + kernel,
                    .kernels = {kernel},
                    .fields = {{"target", target}, {"value unroll", unroll}, {"file k.cu", Digest::of(kernel).hex()}}};
  for (const auto& [name, value] : key.fields) key.digest = key.digest.then(name).then(value);
  return key;
}

inline rtc::Binary binary_of(std::string code) {
  return {.extension = ".cubin",
          .code = std::move(code),
          .symbols = {.kernels = {{"_Z1kv", "_Z5probev", {1, 2, 3, 4, 5, 6, 7, 8}}},
                      .variables = {{"app::table", "_ZN3app5tableE", 64, true}}},
          .provenance = {.compiler = "NVRTC 13.0", .log = "k.cu(3): warning: unused", .notices = {"a notice"}}};
}

/// Lets the clock that stamps files move on, so that what happens next is later.
inline void let_a_tick_pass() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

/// The cache alone, with made-up binaries. Each `open()` stands for a new start of an application.
class CacheTest : public ::testing::Test {
protected:
  [[nodiscard]] rtc::Cache open() { return {options, notices.handler()}; }

  void store(const rtc::CacheKey& key, const rtc::Binary& binary) {
    rtc::Cache cache = open();
    cache.store(key, cache.identify(toolchain, key.reads_toolkit), binary);
  }
  void store(const std::string& kernel) { store(key_of(kernel), binary_of("code of " + kernel)); }

  /// The code, or "miss".
  [[nodiscard]] std::string find(const rtc::CacheKey& key) {
    rtc::Cache cache = open();
    const std::optional<rtc::Product> found = cache.find(key, cache.identify(toolchain, key.reads_toolkit));
    return found ? std::get<rtc::Binary>(*found).code : "miss";
  }
  [[nodiscard]] std::string find(const std::string& kernel) { return find(key_of(kernel)); }

  Scratch scratch;
  fs::path folder = scratch / "cache";
  CacheOptions options{.directory = folder};
  Notices notices;
  rtc::Toolchain toolchain{
      .files = {scratch.write("toolkit/compiler.so", "version 1")},
      .header_dirs = {scratch.write("toolkit/include/cub/a.h", "one").parent_path().parent_path()}};
};

} // namespace kiln::testing
