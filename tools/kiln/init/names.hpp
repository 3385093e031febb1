#pragma once

#include "src/source/tree.hpp"
#include "tools/kiln/init/draft.hpp"

namespace kiln::cli::init {

/// From the demangled symbol of a kernel that one of these files defines.
[[nodiscard]] DraftKernel kernel_from(const std::string& demangled, const source::Closure& files);

} // namespace kiln::cli::init
