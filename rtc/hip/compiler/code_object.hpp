#pragma once

#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/listed_kernel.hpp"
#include "rtc/toolchain/requests.hpp"

#include <map>

namespace kiln::rtc::hip {

/// Each kernel's figures by its symbol, from the metadata note. `waves_per_simd` is not there, and `max_threads` is
/// the hardware's limit for a kernel with no bound.
[[nodiscard]] std::map<std::string, Resources> kernel_resources(const ElfFile& code);

/// The files are from the assembly, if it has one.
[[nodiscard]] std::vector<ListedKernel> kernels_in(const Binary& binary);

/// Completes the symbols from the code. The kernels come with the bounds of their IR, and `log` tells which were
/// dropped. Throws Failure.
void read_symbols(Binary& binary, std::string_view log);

} // namespace kiln::rtc::hip
