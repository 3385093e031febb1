#pragma once

#include "rtc/recompile/replica.hpp"

namespace kiln::rtc::recompile {

/// The text of each of these values.
[[nodiscard]] std::vector<std::string> values_of(const Settings& settings, const std::vector<std::string>& keys);
/// The keys of those in which `values` differ from a version's.
[[nodiscard]] std::vector<std::string> changed_keys(const Record& record, const Record::Version& version,
                                                    const std::vector<std::string>& values);

/// The device code of a version of the source, with other values; empty if it has none. Throws InputError if the source
/// does not compile with them, or if its host code or what that registers would be another.
[[nodiscard]] std::string recompile(const Replica& replica, const Record::Version& version, const Settings& settings);

/// Says that the source does not compile with some values, with the compiler's words as notes.
[[nodiscard]] Diagnostic rejected(const Record& record, const Failure& failure, const std::string& with);

} // namespace kiln::rtc::recompile
