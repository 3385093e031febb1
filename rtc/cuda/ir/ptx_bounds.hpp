#pragma once

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/toolchain/requests.hpp"

namespace kiln::rtc::cuda {

/// Sets what a kernel's directives say: its bounds and its cluster.
void read_bounds(const Ptx::Declaration& entry, KernelSymbol& kernel);

/// The module with each kernel's bounds, which it notes in `kernels`. A function that needs two sets of bounds, or that
/// the device launches too, gets a copy under another symbol. `option_registers` is `-maxrregcount`, or 0.
[[nodiscard]] std::string with_bounds(const Ptx& ptx, std::vector<KernelSymbol>& kernels,
                                      const std::vector<Bounds>& bounds, int option_registers);

} // namespace kiln::rtc::cuda
