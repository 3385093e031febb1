#pragma once

#include "rtc/backend/job.hpp"

// Late bounds on a node with no compiler. Both run in the application.
namespace kiln::rtc::cuda {

/// The version of the driver if it has a GPU of this target, else empty. It creates no context.
[[nodiscard]] std::string driver_for(const Target& target);

/// For a job that `assembles`. With no such GPU the output is PTX with the bounds, for a driver to finish on loading.
[[nodiscard]] Output assemble_with_driver(const Job& job);

} // namespace kiln::rtc::cuda
