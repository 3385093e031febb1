#pragma once

#include "rtc/selftest/findings/findings.hpp"
#include "rtc/selftest/inputs/user_files.hpp"

#include <kiln/compile.hpp>

namespace kiln::selftest {

/// Finds the shared types that no source defines, and the values that an override could change and that change a
/// layout. `images` has each target's label and image.
void check_shared_types(const Compiler& compiler, const std::vector<std::pair<std::string, Image>>& images,
                        const UserFile& defaults, Findings& findings);

} // namespace kiln::selftest
