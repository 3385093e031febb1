#pragma once

#include "rtc/bundle/processor.hpp"
#include "rtc/selftest/report/formats.hpp"
#include "tests/compatibility/cases/release.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {

/// The `sample/` of a release.
class Stored : public ::testing::Test {
protected:
  explicit Stored(const std::string& version) : release(version) {}

  [[nodiscard]] Settings defaults(const std::string& target) const {
    return {Program::from_file(release / "sample/sample.json"), Target(target)};
  }
  [[nodiscard]] Settings at_site(const std::string& target) const {
    return defaults(target).apply_file(release / "sample/site.json");
  }

  /// On a node with no compiler, no worker and no cache.
  [[nodiscard]] Image from_bundle(const Settings& settings) {
    const ScopedVariable nvrtc("KILN_NVRTC", "/nonexistent");
    const ScopedVariable hiprtc("KILN_HIPRTC", "/nonexistent");
    const ScopedVariable cxx("KILN_CXX", "/nonexistent");
    return compile(settings, {.worker = "/nonexistent",
                              .cache = {.enabled = false},
                              .bundles = {release / "sample/sample.bundle"},
                              .on_notice = [&](const Diagnostic& notice) { notices += notice.text(); }});
  }

  void expect_whole_baseline(std::size_t count = 3) const {
    const std::vector<selftest::TargetResult> targets = selftest::read_targets(release / "sample/baseline.json");
    const auto stored = nlohmann::json::parse(release.read("sample/baseline.json")).at("targets");
    const auto again = nlohmann::json::parse(selftest::to_json({.targets = targets})).at("targets");
    ASSERT_THAT(again, SizeIs(count));
    for (std::size_t at = 0; at < stored.size(); ++at) {
      EXPECT_EQ(again[at].at("target"), stored[at].at("target"));
      EXPECT_EQ(again[at].at("compiler"), stored[at].at("compiler"));
      for (const auto kernels = stored[at].at("kernels").flatten(); const auto& figure : kernels.items())
        EXPECT_EQ(again[at].at("kernels").at(nlohmann::json::json_pointer(figure.key())), figure.value());
    }
  }

  /// Gives the search's folder.
  std::filesystem::path adopt_journal(const Device& device) const {
    // Times from another processor or compiler rightly count for nothing, so the copy claims to be from this machine.
    const std::filesystem::path search = *std::filesystem::directory_iterator(release / "sample/journal");
    auto conditions = nlohmann::json::parse(read_file(search / "search.json").value());
    conditions.at("device") = device.info().name;
    conditions.at("compiler") = find_compiler(Backend::cpu).name;
    write_file(search / "search.json", conditions.dump());
    return search;
  }

  Release release;
  std::string notices;
};

inline std::string values_of(const Settings& settings, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += name + "=" + settings.value(name).text() + " ";
  return text;
}

inline std::string why_no_cpu_sample() {
  return std::ranges::count(rtc::cache::processor_features(), "x86-64-v3") == 0
             ? "the sample's CPU binaries need an x86-64-v3 processor"
             : "";
}

inline std::string why_no_gpu_sample() {
  if (std::string why = why_no_device(Backend::cuda); !why.empty()) return why;
  return Device::gpu().target().name() == "sm_90" ? "" : "the sample's CUDA binaries are for sm_90";
}

} // namespace kiln::testing
