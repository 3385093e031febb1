#pragma once

#include "rtc/backend/job.hpp"

// What a compiler's PTX and ptxas's statistics say about a binary.
namespace kiln::rtc::cuda {

/// `output` has the code, and each kernel's two symbols. This adds the rest, or else makes it an error.
[[nodiscard]] Output described(Output output, const Job& job, const std::string& ptx, std::string_view log);

/// For a job that `assembles`: its PTX with the bounds.
[[nodiscard]] std::string bounded_ptx(const Job& job);
/// And its output, once `ptx` is `code`, which is empty if that failed.
[[nodiscard]] Output assembled(const Job& job, const std::string& ptx, std::string code, std::string_view log);

[[nodiscard]] Resources resources_of(const std::string& symbol, std::string_view ptx, std::string_view log);
/// NVRTC emits constexpr variables as it does any other, so these are among them.
[[nodiscard]] std::vector<OutputVariable> variables_of(std::string_view ptx);
/// Without what compilers and the linker add to a name that has internal linkage.
[[nodiscard]] std::string source_name(std::string_view symbol);
[[nodiscard]] std::string without_statistics(std::string_view log);

} // namespace kiln::rtc::cuda
