#pragma once

#include "src/params/resolved.hpp"

// The preprocessor takes a name that is no macro for 0, so an `#if` on a parameter would pick its branch in silence.
// `-Werror=undef` among the flags would also stop `#if __CUDA_ARCH__ >= 700`, and CUDA's own headers.
namespace kiln::cli {

/// Preprocesses the kernels' sources with nvcc, hipcc or the host compiler and `flags`. Throws CompileError if an `#if`
/// there reads a parameter that is no macro. Gives a warning for each source that the compiler could not get through.
[[nodiscard]] std::vector<Diagnostic> check_ifs(const Settings& settings,
                                                std::span<const params::Kernel* const> kernels,
                                                const std::vector<std::string>& flags);

} // namespace kiln::cli
