#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/backend/listed_kernel.hpp"
#include "rtc/cuda/compiler/ptx_module.hpp"

// Questions to a compiler's PTX, and the few changes that kiln makes to it.
namespace kiln::rtc::cuda {

[[nodiscard]] std::vector<ListedKernel> kernels_in(std::string_view ptx);

/// The functions and variables that it uses and that neither it nor the driver defines.
[[nodiscard]] std::vector<std::string> undefined_in(std::string_view ptx);
[[nodiscard]] bool is_device_runtime(const std::string& symbol);
/// A line of the log for each of those that libcudadevrt does not define either.
[[nodiscard]] std::string undefined_errors(std::string_view ptx);

/// Removes a variable that holds addresses, and gives their symbols.
[[nodiscard]] std::vector<std::string> take_table(std::string& ptx, const std::string& name);

/// Whether it is a kernel with no bound on its threads or registers.
[[nodiscard]] bool lacks_bounds(std::string_view ptx, const std::string& symbol);
/// To each of the job's kernels that lacks them. Gives whether there was one.
bool add_bounds(std::string& ptx, const Job& job, const std::vector<std::string>& symbols);

/// Whether the kernel, or a function that it leads to, waits for the whole grid.
[[nodiscard]] bool syncs_grid(const std::vector<Declaration>& all, std::string_view symbol);

} // namespace kiln::rtc::cuda
