#pragma once

#include "rtc/backend/job.hpp"

// A code object does not record its second launch bound, or whether it had a first. So the prelude's
// `__launch_bounds__` also makes each mention of the kernel warn, once for having bounds and once for each bit
// of the second. These warnings are off except in `bound_queries`, and they are read from the log.
namespace kiln::rtc::hip {

/// C++ to follow the source.
[[nodiscard]] std::string bound_queries(const std::vector<JobKernel>& kernels);

struct DeclaredBounds {
  bool present = false;
  int waves_per_simd = 0;
};

/// The answer to the query for the index-th kernel.
[[nodiscard]] DeclaredBounds declared_bounds(std::string_view log, std::size_t index);
/// Whether the compiler said that it could not give this kernel its waves.
[[nodiscard]] bool dropped_waves(std::string_view log, std::string_view symbol);

/// What the user is shown: no answers to queries, no statistics, and advice on headers that HIP lacks.
[[nodiscard]] std::string readable_log(std::string_view log);
/// The same for a link, with the faults that all back ends have in the same words.
[[nodiscard]] std::string readable_link_log(std::string_view log);
/// Makes `/tmp/comgr-1a2b3c/include/a/b.h` into `a/b.h`.
[[nodiscard]] std::string without_temporary_folders(std::string text);

} // namespace kiln::rtc::hip
