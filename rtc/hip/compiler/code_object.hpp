#pragma once

#include "rtc/backend/elf.hpp"
#include "rtc/backend/job.hpp"
#include "rtc/backend/listed_kernel.hpp"

#include <map>

namespace kiln::rtc::hip {

/// Each kernel's figures by its symbol, from the metadata note. `waves_per_simd` is not there, and `max_threads` is
/// the hardware's limit for a kernel with no bound.
[[nodiscard]] std::map<std::string, Resources> kernel_resources(const ElfFile& code);

/// The files are from `output.assembly`, if it has one.
[[nodiscard]] std::vector<ListedKernel> kernels_in(const Output& output);

/// Fills in each kernel's `resources` from `output.code`. `output.kernels` come with the bounds
/// that their source declares, of which only 0 or not matters in `max_threads`. `log` tells which were dropped.
void describe_kernels(const Job& job, std::string_view log, Output& output);

/// Without the suffix that a private name gets in separate compilation.
[[nodiscard]] std::string source_name(std::string_view symbol);

} // namespace kiln::rtc::hip
