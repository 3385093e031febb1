#pragma once

#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

/// A note for each parameter that the statements on these lines read, with who set it. It follows the
/// source's own constants, aliases and macros to the parameters that they are made of.
[[nodiscard]] std::vector<Note> values_behind(const Unit& unit,
                                              const std::vector<std::pair<const source::File*, int>>& lines);

} // namespace kiln::rtc
