#pragma once

#include <filesystem>

namespace kiln::cli {

/// One of the libraries that kiln loads into an application. Throws UnavailableError.
[[nodiscard]] std::filesystem::path installed_module(const std::string& name);

/// The value of `LD_PRELOAD` that adds kiln's hooks. Throws UnavailableError.
[[nodiscard]] std::string preloaded_hooks();

/// Throws InputError if it has kernels that neither linked nor preloaded hooks reach. `command` is "kiln run".
void require_a_way_in(const std::filesystem::path& program, const std::string& command);

} // namespace kiln::cli
