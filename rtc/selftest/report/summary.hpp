#pragma once

#include <kiln/selftest.hpp>

namespace kiln::selftest {

/// The findings for a person to read: where those of the rule `fp64` are many, one for each kernel, which sums them up
/// and lists the lines that have the most.
[[nodiscard]] std::vector<Finding> summed_up(const std::vector<Finding>& findings);

} // namespace kiln::selftest
