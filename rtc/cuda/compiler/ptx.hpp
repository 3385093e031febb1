#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/backend/listed_kernel.hpp"

#include <set>

// Questions to a compiler's PTX, and the few changes that kiln makes to it.
namespace kiln::rtc::cuda {

[[nodiscard]] std::vector<ListedKernel> kernels_in(std::string_view ptx);

/// The functions and variables that it uses and that neither it nor the driver defines.
[[nodiscard]] std::vector<std::string> undefined_in(std::string_view ptx);
[[nodiscard]] bool is_device_runtime(const std::string& symbol);
/// A line of the log for each of those that libcudadevrt does not define either.
[[nodiscard]] std::string undefined_errors(std::string_view ptx);

/// As `Output::state`: what other objects can write, what this one may write, and functions whose address it takes.
[[nodiscard]] std::vector<std::string> state_in(std::string_view ptx);

/// The variables that an instruction stores to, as far as their addresses can be followed inside a function.
[[nodiscard]] std::set<std::string> written_in(std::string_view ptx);

/// Removes a variable that holds addresses, and gives their symbols.
[[nodiscard]] std::vector<std::string> take_table(std::string& ptx, const std::string& name);

/// Does nothing to a kernel that has a bound. 0 is none for the last two.
void add_bounds(std::string& ptx, const std::string& symbol, int threads, int min_blocks, int registers);

/// The compilers put their working directory before each relative name in a `.file` line.
[[nodiscard]] std::string without_folder(const std::string& ptx, const std::filesystem::path& folder);

} // namespace kiln::rtc::cuda
