#pragma once

#include "rtc/toolchain/source_set.hpp"

namespace kiln::rtc::hip {

/// The prelude makes every function `__host__ __device__`, and clang refuses a second declaration of a kernel that
/// is: a prototype, a friend, a specialisation or an instantiation. Where the files have one, this exempts the
/// head of each kernel. Every line keeps its number.
[[nodiscard]] std::vector<SourceFile> with_plain_kernels(std::vector<SourceFile> files);

} // namespace kiln::rtc::hip
