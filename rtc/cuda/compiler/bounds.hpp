#pragma once

#include "rtc/backend/job.hpp"

// NVRTC takes a kernel's launch bounds from its last declaration. So kiln declares a kernel once more, after the
// source, and the compiler finds out which function that is.
namespace kiln::rtc::cuda {

/// Whether the job's files speak of bounds at all. Only a hint at which way is quicker.
[[nodiscard]] bool mentions_bounds(const Job& job);

/// The job with these of its kernels declared again. `symbols` are all kernels', if a compile has shown them.
[[nodiscard]] Job with_bounds(Job job, std::vector<std::size_t> kernels, const std::vector<std::string>& symbols);

/// The job as one that fails if the preprocessor meets any bound but kiln's.
[[nodiscard]] Job without_own_bounds(Job job);

/// Whether either of these changes is behind an error in the log.
[[nodiscard]] bool blames_bounds(std::string_view log);

} // namespace kiln::rtc::cuda
