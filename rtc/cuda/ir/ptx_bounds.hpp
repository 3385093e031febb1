#pragma once

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/toolchain/requests.hpp"

namespace kiln::rtc::cuda {

/// The product of the numbers of a directive such as `.maxntid`; 0 if it is absent.
[[nodiscard]] int bound_in(const Ptx::Declaration& entry, std::string_view directive);

/// Sets what a kernel's directives say: its bounds and its cluster.
void read_bounds(const Ptx::Declaration& entry, KernelSymbol& kernel);

/// The module with each kernel's bounds, which it notes in `kernels`. A function that needs two sets of bounds, or that
/// the device launches too, gets a copy under another symbol. `option_registers` is `-maxrregcount`, or 0.
[[nodiscard]] std::string with_bounds(const Ptx& ptx, std::vector<KernelSymbol>& kernels,
                                      const std::vector<Bounds>& bounds, int option_registers);

/// An application's module, in which each of these kernels has the site's bounds, a copy as it was built, and its
/// variants.
[[nodiscard]] std::string with_site_bounds(const Ptx& ptx, const std::vector<SiteBounds>& bounds, int option_registers);

/// As its `candidate` says.
[[nodiscard]] std::string with_candidate(const Ptx& ptx, const RebuildRequest& request, int option_registers);

} // namespace kiln::rtc::cuda
