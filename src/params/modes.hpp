#pragma once

namespace kiln::params {

enum class Math { standard, fast, strict };

/// NVRTC and hiprtc, or nvcc and hipcc. The CPU back end has one compiler, which counts as `rtc`.
enum class CompilerKind { rtc, full };

} // namespace kiln::params
