#pragma once

#include "rtc/attach_tuning/tuner/replays.hpp"
#include "rtc/tune/output/override_file.hpp"

#include <set>

namespace kiln::rtc::attach {

using VariantsByKey = std::map<std::string, std::vector<params::Variant>>;

[[nodiscard]] VariantsByKey variants_in(const Settings& settings);

/// The winners, with those of `earlier` that would not hide one. The narrowest come first.
[[nodiscard]] VariantsByKey merged_variants(const VariantsByKey& earlier, const std::vector<Replay>& replays);

/// The override file of the command. It is whole and right after each change.
class ResultFile {
public:
  /// Makes it if it is missing. Throws InputError if it could not be written.
  ResultFile(std::filesystem::path path, const TunedApplication& application);

  /// Gives the notices.
  std::vector<Diagnostic> save(const std::map<std::string, Value>& constants, const std::vector<Replay>& replays,
                               double gain, std::size_t evaluations);

  /// Of the kernels that have lost earlier variants, but not to a winner.
  [[nodiscard]] const std::set<std::string>& outdated() const { return outdated_; }

private:
  [[nodiscard]] std::string code_of(const std::string& key) const;
  [[nodiscard]] std::string source_for(const VariantsByKey& variants, const std::vector<Replay>& replays) const;

  std::filesystem::path path_;
  const TunedApplication& application_;
  VariantsByKey earlier_;
  std::string earlier_source_; ///< Of its records.
  std::set<std::string> outdated_;
  std::set<std::string> written_; ///< The kernels whose lists it has changed.
};

} // namespace kiln::rtc::attach
