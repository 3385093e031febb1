#pragma once

#include <filesystem>
#include <optional>
#include <vector>

// Paths in the environment. A relative one starts where the process was when it loaded kiln, if the variable has not
// changed since; else in the working directory.
namespace kiln {

/// Absolute; nothing if the variable is unset or empty.
[[nodiscard]] std::optional<std::filesystem::path> path_in_variable(const char* variable);
/// Of a list that is joined by colons.
[[nodiscard]] std::vector<std::filesystem::path> paths_in_variable(const char* variable);

} // namespace kiln
