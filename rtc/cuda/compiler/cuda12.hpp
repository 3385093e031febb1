#pragma once

#include "rtc/toolchain/source_set.hpp"

// Where CUDA 12 differs from 13.
namespace kiln::rtc::cuda {

/// libcu++ once reached its own parts by `#include "climits"`, and NVRTC gives that an in-memory header of the same
/// name first. Such headers of the source set get other names.
[[nodiscard]] SourceSet without_name_clashes(SourceSet source);
constexpr std::string_view renamed_prefix = "kiln_std_";

/// Whether it has an `__has_include`, which before 12.4 sees no in-memory header.
[[nodiscard]] bool asks_for_headers(const SourceSet& source);

/// Before 12.5 that is not written for NVRTC.
[[nodiscard]] bool includes_cub(const SourceSet& source);

} // namespace kiln::rtc::cuda
