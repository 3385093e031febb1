#pragma once

#include <filesystem>
#include <string>

// kiln's peers that use NVRTC alone, on the plain sources of a workload.
namespace kiln::benchmarks {

/// The cubin of all.cu.
[[nodiscard]] std::string compile_as_one_unit(const std::filesystem::path& folder, const std::string& target);
/// The floor for that many runs of NVRTC over the files: a precompiled header, a fork for each core, and nothing else.
void compile_in_forks(const std::filesystem::path& folder, const std::string& target, int files, int runs);

} // namespace kiln::benchmarks
