#pragma once

#include <kiln/target.hpp>

#include <string>

namespace kiln::rtc {

/// A failed run's log, with the same words for the faults that all linkers find, and with advice on what only another
/// back end has.
[[nodiscard]] std::string in_plain_words(std::string_view log, Backend backend);

} // namespace kiln::rtc
