#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/compile/reach.hpp"

namespace kiln::rtc {

/// The file name that `#line` gives to the check of a kernel's entry, followed by the kernel's name.
constexpr std::string_view entry_file_prefix = "<kiln>/entry/";

/// All that the compiler gets for a unit, but the toolchain. With `trim`, `reach.unused` is left out.
[[nodiscard]] Job job_for(const Unit& unit, const Reach& reach, bool trim);

/// The same for a link of these, but for their code too.
[[nodiscard]] Job link_job_for(const std::vector<const Unit*>& objects);

/// The generated and the user's files of a job as one text, for reading.
[[nodiscard]] std::string listing(const Job& job, const Unit& unit);

} // namespace kiln::rtc
