#pragma once

#include "rtc/cuda/ir/assemble.hpp"

namespace kiln::rtc::cuda {

/// Gives an application's kernels their bounds and their copies, and has `assembler` make one cubin of the units.
[[nodiscard]] Binary rebuild(const RebuildRequest& request,
                             const std::function<MachineCode(const std::vector<ModuleUnit>&)>& assembler);

/// Each unit as a fatbin, for a linker.
[[nodiscard]] std::vector<std::string> as_fatbins(const std::vector<ModuleUnit>& units);

} // namespace kiln::rtc::cuda
