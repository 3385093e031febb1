#pragma once

#include <string_view>

namespace kiln::build_info {

/// A hash of the library's sources.
[[nodiscard]] std::string_view id();
/// The way from an installed library's folder to that of the worker.
[[nodiscard]] std::string_view library_to_programs();

// Where the build found these; empty if it did not. They are searched after what the user names.
[[nodiscard]] std::string_view cuda_root();
[[nodiscard]] std::string_view hip_root();
[[nodiscard]] std::string_view host_compiler();

} // namespace kiln::build_info
