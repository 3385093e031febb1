#pragma once

#include "rtc/selftest/findings/findings.hpp"
#include "rtc/selftest/inputs/sources.hpp"

namespace kiln::selftest {

/// The rule `unused-constant`. `read_by_expressions` holds the keys that any target's expressions read.
void check_unused(const params::Resolved& resolved, const ProgramSources& sources,
                  const std::set<std::string>& read_by_expressions, Findings& findings);

} // namespace kiln::selftest
