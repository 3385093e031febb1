#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/compile/lead_files.hpp"
#include "rtc/plan/plan.hpp"

// A job's lead is what the preprocessor reads first, as far as that holds no setting: directives, from the source and
// from the top of each header on the way, and whole headers. They move, in order, into one header.
//
// Only two things change their place. The wrapper's declarations and the values of `"defines": true` come after the
// lead, wherever they stood in it. The text proposes where a lead may end; checks that the compiler evaluates make a
// job fail if the move changed its meaning, and such a job is compiled again as it was.
namespace kiln::rtc {

/// A place where a job's lead may end.
struct LeadEnd {
  Digest id{};            ///< Of all in the job that decides it.
  std::size_t weight = 0; ///< What parsing up to there costs, in bytes of source.
};

/// The weight of a header outside the job, whose size is not known.
inline constexpr std::size_t library_weight = 1'000'000;

/// In order.
[[nodiscard]] std::vector<LeadEnd> lead_ends(const Unit& unit, const Job& job, LeadFiles& files);

/// The job, with its lead ending at one of those. The lead has no id yet.
[[nodiscard]] Job with_lead(const Unit& unit, const Job& job, LeadFiles& files, const Digest& end);

} // namespace kiln::rtc
