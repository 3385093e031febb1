#pragma once

#include "src/params/variant.hpp"

#include <kiln/settings.hpp>

#include <map>

namespace kiln::tuning {

/// A search's winner, and what it was measured with.
struct Tuned {
  std::string selector{};
  std::map<std::string, Value> values{};
  std::string device{};
  std::string compiler{};
  std::string source{};
  double gain = 1;
  std::size_t evaluations = 0;
  bool improved = true; ///< If not, only what the values were measured with is written.
  std::map<std::string, std::vector<params::Variant>> variants{}; ///< By key. Each list replaces the section's.
};

/// The section that a target's values go into.
[[nodiscard]] std::string selector_for(const Target& target);

/// False for an override file that is missing or blank.
[[nodiscard]] bool has_content(const std::filesystem::path& file);

/// Throws InputError unless `merge_into_file` could do its job. Changes nothing.
void check_mergeable(const std::filesystem::path& file, const Settings& settings, const Tuned& tuned);

/// Whether the file holds these values already, with a record of another device, compiler or source.
[[nodiscard]] bool confirms_stale_values(const std::filesystem::path& file, const Settings& settings,
                                         const Tuned& tuned);

/// Sets the values under the selector, and the record, and keeps the rest of the file byte for byte.
/// Gives a notice for each value that would not take effect, and for stale ones that the new record would hide.
[[nodiscard]] std::vector<Diagnostic> merge_into_file(const std::filesystem::path& file, const Settings& settings,
                                                      const Tuned& tuned);

} // namespace kiln::tuning
