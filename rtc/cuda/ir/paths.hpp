#pragma once

#include <string>

// A compiler's working directory is new for each compile, and must not show in what it makes.
namespace kiln::rtc::cuda {

/// The compilers put that folder before each relative name in a `.file` line, and into a debugger's tables.
[[nodiscard]] std::string ptx_without_folder(const std::string& ptx, const std::string& folder);
/// Nothing in a cubin may move, so slashes take the folder's place.
[[nodiscard]] std::string cubin_without_folder(std::string cubin, const std::string& folder);
/// nvcc puts a hash of the source's full path into private names.
[[nodiscard]] std::string without_path_hashes(std::string ptx, std::size_t name_length);

} // namespace kiln::rtc::cuda
