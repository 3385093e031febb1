#pragma once

#include "rtc/backend/job.hpp"

#include <functional>

// Both compilers run in two steps, with the text of an unoptimised LLVM module between them. There each kernel has
// one name, whatever macro or template wrote it, and no variable has been folded away.
namespace kiln::rtc::hip {

/// Runs the optimiser on the text of a module, and gives its text.
using Optimiser = std::function<std::string(const std::string&)>;

/// Makes what the front end wrote into `output.code`, with the job's bounds, and notes its kernels and variables.
void take_module(const Job& job, std::string text, Output& output, const std::vector<std::string>& not_const = {});
/// For a job that asks for `Output::uses`, or is linked by one that may.
void note_uses(const Job& job, const Optimiser& optimised, Output& output);

/// For a job that wants assembly: which kernels of `output` wait for the whole grid, in these modules together.
void note_grid_syncs(const Job& job, const std::vector<std::string_view>& modules, const Optimiser& optimised,
                     Output& output);

/// What these objects have together.
[[nodiscard]] Output joined(const std::vector<Output>& objects);

/// Makes a code object `output.code`. `log` is what generating it gave.
void take_code_object(const Job& job, std::string code, std::string_view log, Output& output);

} // namespace kiln::rtc::hip
