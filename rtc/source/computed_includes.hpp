#pragma once

#include "rtc/plan/plan.hpp"

// Includes that only the compiler can name: it asks for them, fails, and gets them in the next run.
namespace kiln::rtc {

/// The same in every source that has the file.
[[nodiscard]] std::string id_of(const source::File* file);

/// What an `#include` of a macro becomes: `kiln_from_FILE_LINE/EXPANSION`, a header that the source set does not have
/// until the compiler has asked for it by that name.
struct ComputedName {
  static constexpr std::string_view prefix = "kiln_from_";
  std::string_view file;
  int line = 0;
  std::string_view expansion{};

  [[nodiscard]] static std::optional<ComputedName> parse(std::string_view name);
};

/// Adds what a run has shown of the unit's includes: what libraries have asked for, and the headers that were
/// `missing`.
void add_discovered(const Unit& unit, const std::string& newly_asked, const std::vector<std::string>& missing,
                    source::Discovered& discovered);

} // namespace kiln::rtc
