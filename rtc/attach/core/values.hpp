#pragma once

#include "rtc/attach/core/core.hpp"
#include "rtc/attach/reply.hpp"

namespace kiln::rtc::attach {

/// What `KILN_CONFIG` makes of the defaults of the file with this address. With no configuration it is empty, unless
/// `needs_gpu` asks for the defaults that this node's GPUs get.
[[nodiscard]] std::vector<GpuValues> values_of_the_node(const void* address, bool needs_gpu);

/// As `GpuValues::capability`, of the calling thread's GPU. 0 if no runtime tells.
[[nodiscard]] int current_capability();

} // namespace kiln::rtc::attach
