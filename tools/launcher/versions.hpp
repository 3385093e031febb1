#pragma once

#include "rtc/recompile/object.hpp"
#include "tools/launcher/texts.hpp"

namespace kiln::launcher {

/// Adds to the record what its object has for each of these settings. Throws InputError if the host code is not right
/// for all of them, or if a kernel lacks a bound that the defaults give it.
void add_versions(Record& record, const rtc::recompile::Object& object, const std::vector<Settings>& all,
                  bool has_targets, const Texts& texts);

} // namespace kiln::launcher
