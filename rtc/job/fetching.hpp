#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/plan/plan.hpp"

// Includes that only the compiler can name: it asks for them, fails, and gets them in the next job.
namespace kiln::rtc {

/// The same in every source that has the file.
[[nodiscard]] std::string id_of(const source::File* file);

/// What an `#include` of a macro becomes: `kiln_from_FILE_LINE/EXPANSION`, a header that the job does not have until
/// the compiler has asked for it by that name.
struct PiecedName {
  static constexpr std::string_view prefix = "kiln_from_";
  std::string_view file;
  int line = 0;
  std::string_view expansion{};

  [[nodiscard]] static std::optional<PiecedName> parse(std::string_view name);
};

/// Adds what a compile of the unit has shown of its includes, whether or not it failed.
void add_fetched(const Unit& unit, const Output& output, source::Fetched& fetched);
/// A compiler's message, in the user's terms if it is about an include that could not be fetched.
[[nodiscard]] std::string without_job_names(const std::string& message);

} // namespace kiln::rtc
