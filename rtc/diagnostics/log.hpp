#pragma once

#include <kiln/error.hpp>

#include <set>

namespace kiln::rtc {

/// The errors and warnings in a log of NVRTC, ptxas, clang or g++, with files as the compiler names them.
/// Notes and instantiation contexts become notes, innermost first.
[[nodiscard]] std::vector<Diagnostic> parse_log(std::string_view log);

/// The header that an error says was not found; empty for any other message.
[[nodiscard]] std::string missing_header(std::string_view message);

/// All of a log's.
[[nodiscard]] std::vector<std::string> missing_headers(std::string_view log);

// These go by where the errors are, and not by what they say.
/// The numbers that follow `prefix` in the names of their files.
[[nodiscard]] std::set<std::size_t> errors_in_numbered_files(std::string_view log, std::string_view prefix);
/// Whether none is in a file of the user's or of a library's.
[[nodiscard]] bool has_only_generated_errors(std::string_view log);

/// To choose among failures which one to show: the fewer errors the nearer, but a missing header hides the rest.
[[nodiscard]] std::size_t distance_from_success(std::string_view log);

/// A log with an error for each of these functions, at the line of nvcc's warning about its call to the host.
[[nodiscard]] std::string host_call_errors(std::string_view log, const std::vector<std::string>& callers);

} // namespace kiln::rtc
