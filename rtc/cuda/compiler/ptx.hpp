#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/backend/listed_kernel.hpp"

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

/// The compilers put their working directory before each relative name in a `.file` line.
[[nodiscard]] std::string without_folder(const std::string& ptx, const std::filesystem::path& folder);

} // namespace kiln::rtc::cuda
