#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/job/conditionals.hpp"
#include "rtc/job/const_questions.hpp"
#include "rtc/job/dialect.hpp"
#include "rtc/job/siblings.hpp"

namespace kiln::rtc {

/// The file name that `#line` gives to the check of a kernel's entry, followed by the kernel's name.
inline constexpr std::string_view entry_file_prefix = "<kiln>/entry/";

/// Likewise for a shared type, followed by its index.
inline constexpr std::string_view shared_file_prefix = "<kiln>/shared/";

/// The headers of a job that define and undefine the constants' macros.
inline constexpr std::string_view defines_header = "kiln_defines.h";
inline constexpr std::string_view undefines_header = "kiln_undefines.h";

/// One way to write a unit's job.
struct Attempt {
  Siblings siblings = Siblings::kept;
  Dialect dialect{};
  std::set<std::size_t> absent_types{}; ///< The shared types that the source has turned out to lack.
  std::vector<Doubt> doubts{};          ///< If any, the job is only a question about these.
  ConstQuestions const_questions{};     ///< Likewise.
};

/// What a job calls one of the user's files.
[[nodiscard]] std::string name_for(const source::File* file);

/// All that the compiler gets for a unit, but the toolchain.
[[nodiscard]] Job job_for(const Unit& unit, const Attempt& attempt);

/// The same for a link of these, but for their code too.
[[nodiscard]] Job link_job_for(const std::vector<const Unit*>& objects);

/// For giving the PTX of these its late bounds.
[[nodiscard]] Job assembly_job_for(const std::vector<const Unit*>& units, Output ptx);

/// The generated and the user's files of a job as one text, for reading.
[[nodiscard]] std::string listing(const Job& job);

} // namespace kiln::rtc
