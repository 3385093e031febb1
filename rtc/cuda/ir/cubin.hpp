#pragma once

#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/products.hpp"

#include <map>

namespace kiln::rtc::cuda {

[[nodiscard]] bool is_kernel(const ElfFile::Symbol& symbol);

/// Each kernel's figures, by its symbol. A cubin records neither spills nor `min_blocks`. Throws Error.
[[nodiscard]] std::map<std::string, KernelSymbol> kernels_in_cubin(const ElfFile& cubin, const Target& target);

/// 86 for the code of sm_86.
[[nodiscard]] int real_architecture(std::string_view cubin);
/// 80 for code that was generated from the PTX of compute_80; 0 if the cubin does not say.
[[nodiscard]] int virtual_architecture(std::string_view cubin);

} // namespace kiln::rtc::cuda
