#include "rtc/bundle/bundle.hpp"
#include "rtc/bundle/bundle_format.hpp"
#include "rtc/bundle/processor.hpp"
#include "src/support/wire.hpp"
#include "tests/unit/rtc/cache/fixture.hpp"

namespace kiln::testing {
namespace {

using rtc::Bundle;
using rtc::cache::encode_bundle;

std::string record_of(const rtc::CacheKey& key, const rtc::cache::Payload& payload = {binary_of("code")}) {
  return rtc::cache::encode_record(key.digest, {"app", key.fields[0].value, key.kernels, key.fields}, payload);
}

std::optional<rtc::Binary> found(const Bundle& bundle, rtc::CacheKey key) { return bundle.find(key); }

std::string refusal(const std::string& bytes) {
  return thrown<InputError>([&] { return Bundle(bytes, "farm.kiln"); }).what();
}

// Written out from docs/cache.md and never to be changed: bundles like it are in use.
TEST(BundleFormat, OneIsReadByEveryRelease) {
  std::string content;
  for (const std::string_view section :
       {"00000000000000010000000000000002",
        R"({"ingredients":[["target","sm_90"]],"kernels":["k"],"program":"app","target":"sm_90"})",
        R"({"compiler":"NVRTC 13.0","extension":".cubin","kernels":[{"max_threads":6,"min_blocks":7,)"
        R"("probe_symbol":"_Z5probev","registers":1,"scalar_registers":2,"shared_bytes":5,"spill_bytes":3,)"
        R"("stack_bytes":4,"symbol":"_Z1kv","warp_size":9,"waves_per_simd":8}],)"
        R"("log":"k.cu(3): warning: unused","notices":["a notice"],)"
        R"("processor":[],"variables":[{"bytes":64,"constant":true,"name":"app::table","symbol":"_ZN3app5tableE"}]})",
        "code"}) {
    content += {static_cast<char>(section.size()), static_cast<char>(section.size() >> 8U), 0, 0, 0, 0, 0, 0};
    content += section;
  }
  const std::string bytes = std::string("KILNBNDL\1\0\0\0\0\0\0\0", 16) +
                            std::string("\x0f\x6d\x69\xd6\xb8\x60\x83\x17\xff\xf2\x5d\xee\x50\xa3\x21\xde", 16) +
                            content;
  const rtc::CacheKey key{.kernels = {"k"}, .fields = {{"target", "sm_90"}}, .digest = {1, 2}};
  rtc::Binary binary = binary_of("code");
  binary.symbols.kernels[0].resources = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  binary.symbols.uses = {{.name = "app::table", .needs_one_copy = false}};
  EXPECT_EQ(wire::pack(found(Bundle(bytes, "old"), key).value()), wire::pack(binary));
}

TEST(BundleFormat, DoesNotShowOrderCopiesOrSystemHeaders) {
  rtc::Binary with_headers = binary_of("code");
  with_headers.provenance.inputs.headers = {"/usr/include/math.h"};
  const std::string a = record_of(key_of("a"));
  const std::string b = record_of(key_of("b"));
  EXPECT_EQ(encode_bundle({a, b}), encode_bundle({b, record_of(key_of("a"), {with_headers}), b}));
}

TEST(BundleFormat, TakesALogThatIsNotUtf8) {
  rtc::Binary binary = binary_of("code");
  binary.provenance.log = "warning: caf\xe9";
  const std::string bytes = encode_bundle({record_of(key_of("a"), {binary})});
  EXPECT_THAT(found(Bundle(bytes, "b"), key_of("a")).value().provenance.log, StartsWith("warning: caf"));
}

TEST(BundleFormat, IsRefusedWhereverItIsCutOrChanged) {
  const std::string whole = encode_bundle({record_of(key_of("a")), record_of(key_of("b"))});
  for (std::size_t i = 0; i < whole.size(); ++i) {
    ASSERT_THAT(refusal(whole.substr(0, i)), StartsWith("farm.kiln: error: this bundle is damaged")) << i;
    std::string flipped = whole;
    flipped[i] = static_cast<char>(flipped[i] ^ (1 << (i % 8)));
    ASSERT_THAT(refusal(flipped), HasSubstr(i < 8 ? "this is not a kiln bundle" : "damaged")) << i;
  }
}

TEST(BundleFormat, SaysWhenItIsNewerMalformedOrMissing) {
  EXPECT_THAT(refusal(rtc::cache::FileHeader{"KILNBNDL", 2}.prepend_to("")), HasSubstr("has format 2"));
  EXPECT_THAT(refusal(rtc::cache::bundle_header.prepend_to("a wrong length")), HasSubstr("damaged"));
  const Scratch scratch;
  EXPECT_THAT(thrown<InputError>([&] { return Bundle(scratch / "none"); }).what(),
              HasSubstr("none: error: cannot read the bundle: No such file"));
}

TEST(BundleMatch, IgnoresKilnsOwnVersion) {
  const std::string bytes = encode_bundle({record_of(key_of("a"))});
  rtc::CacheKey key = key_of("a");
  key.generated = Digest::of("a later kiln");
  EXPECT_TRUE(found(Bundle(bytes, "b"), key));
}

TEST(BundleMatch, IsNeverTheNearestBinaryAndSaysWhatDiffers) {
  const std::string bytes = encode_bundle({record_of(key_of("a")), record_of(key_of("a", "2", "gfx90a"))});
  const Bundle bundle(bytes, "farm.kiln");
  const std::vector<std::pair<rtc::CacheKey, std::string>> cases{
      {key_of("a", "2"), "this bundle has a for sm_90, but here value unroll is 2, not 4"},
      {key_of("a", "4", "sm_90a"), "this bundle is for gfx90a, sm_90, not for sm_90a"},
      {key_of("b"), "this bundle has no b for sm_90"}};
  for (const auto& [key, reason] : cases) {
    EXPECT_FALSE(found(bundle, key));
    EXPECT_EQ(bundle.why_not(key), (Note{{.file = "farm.kiln"}, reason}));
  }
}

TEST(BundleMatch, GivesAnAmdDeviceCodeThatLeavesItsFeaturesOpen) {
  const std::string bytes =
      encode_bundle({record_of(key_of("a", "4", "gfx90a")), record_of(key_of("a", "4", "gfx90a:xnack+")),
                     record_of(key_of("a", "4", "gfx942:xnack+"))});
  const Bundle bundle(bytes, "b");
  const auto served_by = [&](const std::string& target) {
    rtc::CacheKey key = key_of("a", "4", target);
    if (!bundle.find(key)) return std::string("none");
    EXPECT_EQ(key.digest, key_of("a", "4", rtc::target_of(key)).digest);
    return rtc::target_of(key);
  };
  EXPECT_EQ(served_by("gfx90a:sramecc+:xnack-"), "gfx90a");
  EXPECT_EQ(served_by("gfx90a:sramecc+:xnack+"), "gfx90a:xnack+");
  EXPECT_EQ(served_by("gfx942:sramecc+:xnack-"), "none");
  EXPECT_EQ(served_by("gfx942"), "none");
  EXPECT_THAT(bundle.why_not(key_of("a", "2", "gfx90a:sramecc+:xnack-")).message, HasSubstr("unroll is 2, not 4"));
}

TEST(BundleMatch, GivesCpuCodeOnlyToAProcessorThatHasAllItNeeds) {
  std::vector<std::string> needs = rtc::cache::processor_features();
  needs.pop_back();
  const std::string lesser = record_of(key_of("lesser"), {binary_of("code"), needs});
  needs.emplace_back("x86-64-v9");
  const std::string bytes = encode_bundle({lesser, record_of(key_of("greater"), {binary_of("code"), needs})});
  const Bundle bundle(bytes, "b");
  EXPECT_TRUE(found(bundle, key_of("lesser")));
  EXPECT_FALSE(found(bundle, key_of("greater")));
  EXPECT_THAT(bundle.why_not(key_of("greater")).message, HasSubstr("another processor: this one lacks x86-64-v9"));
}

} // namespace
} // namespace kiln::testing
