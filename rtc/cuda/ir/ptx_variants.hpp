#pragma once

#include "rtc/cuda/ir/ptx.hpp"
#include "src/params/variant.hpp"

namespace kiln::rtc::cuda {

[[nodiscard]] params::Parameters parameters_of(const Ptx::Declaration& entry);

/// The kernel's text with the variant's values in place of what it would read, and with its hint.
[[nodiscard]] std::string specialised(const Ptx::Declaration& entry, const params::Variant& variant);

} // namespace kiln::rtc::cuda
