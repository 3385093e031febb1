#pragma once

#include "tools/launcher/probe_compiles.hpp"

namespace kiln::launcher {

/// Writes `object` with the record and its texts added. A link keeps one copy of a text that several objects hold. It
/// fails unless all have the same defaults and it has kiln's hooks, or if another has device code for one of
/// `not_served`. Throws Error.
void write_with_record(const std::string& object, const Record& record, const std::vector<std::string_view>& texts,
                       const std::vector<Target>& not_served, const std::filesystem::path& path);

} // namespace kiln::launcher
