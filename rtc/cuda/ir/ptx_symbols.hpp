#pragma once

#include "rtc/toolchain/listed_kernel.hpp"
#include "rtc/toolchain/requests.hpp"

// From the PTX of any compiler or link to IR.
namespace kiln::rtc::cuda {

/// The kernels' symbols, from their address tables, which it removes.
[[nodiscard]] std::vector<KernelSymbol> take_tables(std::string& ptx, const std::vector<SourceKernel>& kernels);

/// `kernels` come with their two symbols. The driver spends time on each variable and kernel that it loads, and CUB
/// alone brings a thousand constants, so the probes and the constants that nothing refers to are left out. Throws
/// Failure if a kernel or a name that the code uses is not defined.
[[nodiscard]] Ir ir_of(std::string_view ptx, std::vector<KernelSymbol> kernels, const ConstantNames& constants,
                       bool reports_uses);

/// Of the kernels, or with none of all the code.
[[nodiscard]] Inspection inspection_of(std::string_view ptx, const std::vector<KernelSymbol>& kernels,
                                       const ConstantNames& constants);

/// Whether one of the kernels never reads one of its parameters.
[[nodiscard]] bool ignores_a_parameter(std::string_view ptx, const std::vector<KernelSymbol>& kernels);

[[nodiscard]] std::vector<ListedKernel> kernels_in(std::string_view ptx);

} // namespace kiln::rtc::cuda
