#pragma once

#include "rtc/backend/job.hpp"

// The driver spends time on each variable and kernel of a binary that it loads, used or not, and CUB alone brings a
// thousand constants. No flag drops them, so kiln takes them out of the PTX.
namespace kiln::rtc::cuda {

/// Without the probes of `output`'s kernels, and without the constants that nothing refers to.
[[nodiscard]] std::string trimmed(std::string_view ptx, const Job& job, const Output& output);

/// Puts the probes' names, which hold the digest that loading looks for, at the end of the code.
void append_probe_names(Output& output);

} // namespace kiln::rtc::cuda
