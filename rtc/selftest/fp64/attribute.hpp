#pragma once

#include "rtc/selftest/findings/findings.hpp"
#include "rtc/selftest/fp64/listing.hpp"
#include "rtc/selftest/inputs/user_files.hpp"

namespace kiln::selftest {

/// A kernel's double-precision instructions for one line of the user's.
struct Fp64Site {
  Location where{}; ///< The innermost line of the user's; else, with no file, the line in the assembly.
  Trace callers{};  ///< The user's lines that lead there.
  std::map<std::string, int> opcodes{};
};

struct Fp64Use {
  std::vector<Fp64Site> sites{}; ///< Without what a comment allows.
  int instructions = 0;          ///< With it.
};

/// Of the function `symbol` and all that it calls.
[[nodiscard]] Fp64Use attribute_fp64(const Listing& listing, std::string_view symbol, UserFiles& files);

/// One finding for each site. `unplaced` stands for a site that has no file.
void report_fp64(const Fp64Use& use, const std::string& target, const std::string& kernel, Level level,
                 const std::function<Location(int)>& unplaced, Findings& findings);

} // namespace kiln::selftest
