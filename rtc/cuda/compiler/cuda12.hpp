#pragma once

#include "rtc/backend/job.hpp"

// Where CUDA 12 differs from 13.
namespace kiln::rtc::cuda {

/// libcu++ once reached its own parts by `#include "climits"`, and NVRTC gives that an in-memory header of the same
/// name first. Such headers of the job get other names.
[[nodiscard]] Job without_name_clashes(Job job);
constexpr std::string_view renamed_prefix = "kiln_std_";

/// An error for a log if a kernel has more static shared memory than it may, which NVRTC once let pass; else empty.
[[nodiscard]] std::string shared_memory_error(const Target& target, const std::string& entry, int bytes);

/// Whether it has an `__has_include`, which before 12.4 sees no in-memory header.
[[nodiscard]] bool asks_for_headers(const Job& job);

/// Before 12.5 that is not written for NVRTC.
[[nodiscard]] bool includes_cub(const Job& job);

} // namespace kiln::rtc::cuda
