#pragma once

#include "rtc/toolchain/source_set.hpp"

#include <set>
#include <string>

// The little of CUDA's dialect that the prelude's macros cannot give by themselves.
namespace kiln::rtc::cpu {

/// The same text, column for column, with two changes. The `__device__` of a variable becomes `__kiln_var`, so
/// that a static one is there for the host even if no kernel uses it. A `__global__` goes where the `inline` that it
/// stands for is not allowed.
[[nodiscard]] std::string adapt_source(std::string_view original);

/// The names of the kernels whose bodies have no `return`, of their own or from a macro.
[[nodiscard]] std::set<std::string> kernels_without_return(const std::vector<SourceFile>& files);

} // namespace kiln::rtc::cpu
