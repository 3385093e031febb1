#pragma once

#include "rtc/cuda/ir/ptx.hpp"

namespace kiln::rtc::cuda {

/// The opcodes of the products that ptxas may fuse with a sum in one variant of a kernel and not in another, which then
/// rounds otherwise.
[[nodiscard]] Ptx::Words loosely_fused_products(const Ptx::Declaration& entry);

/// The kernel's text with those rounded towards zero. Data on which it has the kernel's output cannot show how they
/// are fused. Half precision has no other rounding, so such a kernel stays as it is, and no data shows it.
[[nodiscard]] std::string rounding_otherwise(const Ptx::Declaration& entry);

} // namespace kiln::rtc::cuda
