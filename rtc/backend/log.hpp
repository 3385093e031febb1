#pragma once

#include <kiln/error.hpp>

namespace kiln::rtc {

/// The errors and warnings in a log of NVRTC, ptxas, clang or g++, with files as the compiler names them.
/// Notes and instantiation contexts become notes, innermost first.
[[nodiscard]] std::vector<Diagnostic> parse_log(std::string_view log);

/// The header that an error says was not found; empty for any other message.
[[nodiscard]] std::string missing_header(std::string_view message);

} // namespace kiln::rtc
